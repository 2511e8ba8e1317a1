import { LATENCY_BOUNDS } from '../../protocols/traffic.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'

export type Outcomes = Partial<Record<ErrorCode | 'ok', number>>

const BOUNDS = Float64Array.from([...LATENCY_BOUNDS, Infinity])
/** What a call ends with when its provider says nothing. */
const LOSSES: ErrorCode[] = ['UNREACHABLE', 'OUTCOME_UNKNOWN', 'TIMEOUT']

export function addOutcomes (sum: Outcomes, more: Outcomes): Outcomes {
  for (const outcome of Object.keys(more) as Array<keyof Outcomes>) { sum[outcome] = (sum[outcome] ?? 0) + (more[outcome] ?? 0) }
  return sum
}

function total (outcomes: Outcomes, wanted = Object.keys(outcomes) as Array<keyof Outcomes>): number {
  return wanted.reduce((sum, outcome) => sum + (outcomes[outcome] ?? 0), 0)
}

/** Calls by outcome and by latency. Counting a success allocates nothing. */
export class Counts {
  readonly buckets = new Array<number>(BOUNDS.length).fill(0)
  ms = 0
  /** Tries that failed and were followed by another. They are not among the outcomes. */
  retried: Outcomes = {}
  private ok = 0
  private failed: Outcomes = {}

  get outcomes (): Outcomes {
    return this.ok === 0 ? { ...this.failed } : { ok: this.ok, ...this.failed }
  }

  get ended (): number {
    return this.ok + total(this.failed)
  }

  get tries (): number {
    return this.ended + total(this.retried)
  }

  /** A caller that gives up shows no fault. */
  get errors (): number {
    return this.tries - this.ok - (this.failed.CANCELLED ?? 0)
  }

  get lost (): number {
    return total(this.failed, LOSSES) + total(this.retried, LOSSES)
  }

  count (ms: number, error: ErrorCode | undefined): void {
    let bucket = 0
    while (ms > BOUNDS[bucket]) { bucket++ }
    this.buckets[bucket]++
    this.ms += ms
    if (error === undefined) { this.ok++ } else { this.failed[error] = (this.failed[error] ?? 0) + 1 }
  }

  add (other: Counts): this {
    other.buckets.forEach((count, bucket) => { this.buckets[bucket] += count })
    this.ms += other.ms
    this.ok += other.ok
    addOutcomes(this.failed, other.failed)
    addOutcomes(this.retried, other.retried)
    return this
  }
}
