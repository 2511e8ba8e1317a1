import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { Counts, addOutcomes } from './counts.ts'
import type { Outcomes } from './counts.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'

const SLOT = 10 * SECOND

export interface Peer {
  id: string
  name: string
  tenant: string
}

/** The calls of one peer, capability and rule. A call touches only `fresh`, and the rest follows once a second. */
export class Tally {
  /** Its table has let it go, so whoever kept it must ask for another. */
  isDropped = false
  private fresh?: Counts = undefined
  private freshSince = 0
  private untold: Outcomes = {}
  private slots: Array<{ from: number, counts: Counts }> = []

  constructor (readonly peer: Peer, readonly capability: string, readonly rule: string | undefined, private readonly totals: Counts, private readonly touched: (tally: Tally) => number) {}

  count (ms: number, error: ErrorCode | undefined): void {
    (this.fresh ?? this.begin()).count(ms, error)
  }

  retried (error: ErrorCode): void {
    addOutcomes((this.fresh ?? this.begin()).retried, { [error]: 1 })
  }

  /** Passes what is fresh on to the totals and the last minute. */
  fold (): void {
    const { fresh, freshSince } = this
    if (fresh === undefined) { return }
    this.fresh = undefined
    this.totals.add(fresh)
    addOutcomes(this.untold, fresh.outcomes)
    const last = this.slots.at(-1)
    if (last !== undefined && freshSince < last.from + SLOT) { last.counts.add(fresh) } else { this.slots = [...this.current(freshSince), { from: freshSince, counts: fresh }] }
  }

  /** The outcomes since this was last asked. */
  tell (): Outcomes {
    this.fold()
    const { untold } = this
    this.untold = {}
    return untold
  }

  /** The last minute, and how much of it had traffic. Undefined if none did. */
  recent (now: number): { counts: Counts, seconds: number } | undefined {
    this.fold()
    const slots = this.slots = this.current(now)
    return slots.length === 0 ? undefined : { counts: slots.reduce((sum, { counts }) => sum.add(counts), new Counts()), seconds: Math.max(1, (now - slots[0].from) / SECOND) }
  }

  get lastUsed (): number {
    return this.freshSince
  }

  private current (now: number): Tally['slots'] {
    return this.slots.filter(({ from }) => from > now - MINUTE)
  }

  private begin (): Counts {
    this.freshSince = this.touched(this)
    return (this.fresh = new Counts())
  }
}
