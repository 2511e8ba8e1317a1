import { toFailure, toReachError } from '../../../protocols/failure.ts'
import { HOUR, MiB } from '../../../protocols/limits.ts'
import { sharedController } from '../../../protocols/shared-controller.ts'
import { MAX_TASK_BYTES } from '../../../protocols/task.ts'
import { OUTPUT, encode, pack } from '../../../protocols/value/codec.ts'
import type { Fence, News, Verdict } from './runs.ts'
import type { Expiring } from '../../../protocols/call/deadlines.ts'
import type { Hop } from '../../../protocols/call/handoff.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { ErrorCode } from '../../../protocols/reach-error.ts'
import type { Parcel } from '../../../protocols/task.ts'
import type { Provision } from '../../providing/execution.ts'
import type { Work } from '../../providing/work.ts'
import type { Received, Sender } from '../store/records.ts'
import type { UserStatement } from '../store/sql.ts'

/** With no `timeout`, an attempt may be silent for this long. */
const LONGEST_SILENCE = HOUR
const RESULT = { ...OUTPUT, maxBytes: MAX_TASK_BYTES }
const PROGRESS = { ...OUTPUT, name: 'progress', maxBytes: MiB }
/** Progress is news, not data: past this much in one attempt, it is dropped. Each counts as at least `LEAST_BYTES`. */
const MAX_PROGRESS_BYTES = 16 * MiB
const LEAST_BYTES = 64
/** A generator runs at most this far ahead of the disk. */
const UNSAVED_NEWS = 256

export interface AttemptOwner {
  monotonic(): number
  jitter(): number
  /** Its watchdog's deadline has moved. */
  retimed(attempt: Attempt): void
  /** Resolves once its news is stored. */
  save(attempt: Attempt): Promise<void>
  ended(attempt: Attempt, verdict: Verdict | undefined): void
  dropped(attempt: Attempt): void
}

/** One run of a task's handler, as the provider's pipeline sees it. */
export class Attempt implements Work, Fence {
  readonly id: string
  /** Its fence: the store records only what comes with the number of the latest attempt. */
  attempt: number
  readonly name: string
  readonly caller: Sender
  readonly size: number
  readonly arrival: Work['arrival']
  readonly task: NonNullable<Work['task']>
  /** What the handler's own calls inherit. Only a plain `timeout` is a deadline that cannot move. */
  deadline: number
  /** Its place among the worker's deadlines. */
  readonly watchdog: Expiring
  working = true
  /** Whether it waits behind the capability's limits, so that its handler has not started. */
  queued = false
  crowd?: Work['crowd']
  rule?: string = undefined
  input?: unknown = undefined
  onDone?: (error?: ErrorCode) => void = undefined
  watcher: Work['watcher'] = undefined
  /** Progress and items that are not stored yet. */
  news: News[] = []
  private itemBytes = 0
  private progressBytes = 0
  private controller?: AbortController = undefined
  private abortedBy?: Failure = undefined

  constructor (private readonly owner: AttemptOwner, { id, round, attempt, from, size }: Received, { capability, traceId, traceparent, tracestate, context, key }: Parcel, private readonly terms: Pick<Provision['terms'], 'timeout' | 'idempotent'>) {
    this.id = id
    this.attempt = attempt
    this.name = `${id}.${round}.${attempt}`
    this.caller = from
    this.size = size
    this.arrival = { capability, traceId, traceparent, tracestate, context, isNotice: false, at: owner.monotonic() }
    this.task = { id, round, key, attempt, writes: [] }
    this.deadline = owner.monotonic() + (terms.timeout ?? Infinity)
    this.watchdog = { deadline: owner.monotonic() + (terms.timeout ?? LONGEST_SILENCE), previous: undefined, next: undefined, expire: () => { this.expire() } }
  }

  get signal (): AbortSignal {
    if (this.controller === undefined) {
      this.controller = sharedController()
      if (this.abortedBy !== undefined) { this.controller.abort(toReachError(this.abortedBy)) }
    }
    return this.controller.signal
  }

  /** Only a notice is answered before it runs. */
  accept (): void {}

  refuse (failure: Failure): void {
    this.falter('refused', failure)
  }

  fail (failure: Failure): void {
    this.falter('failed', failure)
  }

  finish (value: unknown): void {
    const bytes = this.encodeOutput(value)
    if (bytes !== undefined) { this.conclude({ type: 'succeeded', value: bytes, writes: this.writes }) }
  }

  yield (value: unknown): Promise<void> | undefined {
    const bytes = this.encodeOutput(value)
    if (bytes === undefined) { return undefined }
    this.itemBytes += Math.max(LEAST_BYTES, bytes.length)
    this.deadline = this.owner.monotonic() + (this.terms.timeout ?? Infinity)
    const saved = this.tell(['item', bytes], true)
    return this.news.length >= UNSAVED_NEWS || bytes.length > MiB ? saved : undefined
  }

  end (): void {
    this.conclude({ type: 'succeeded', writes: this.writes })
  }

  progress (value: unknown): void {
    const bytes = encode(value, PROGRESS)
    if (!this.working) { return }
    this.progressBytes += Math.max(LEAST_BYTES, bytes.length)
    const isKept = this.progressBytes <= MAX_PROGRESS_BYTES
    if (!isKept) { this.owner.dropped(this) }
    void this.tell(isKept ? ['progress', bytes] : undefined, this.terms.timeout === undefined)
  }

  handedOff (chain: Hop[]): void {
    if (this.working) { void this.tell(['handoff', pack(chain)], false) }
  }

  /** A handler that timed out may still be running, so only an idempotent one is tried again. */
  expire (): void {
    const { timeout, idempotent = false } = this.terms
    const why = timeout === undefined ? 'gave no item or progress for an hour' : `passed its timeout of ${timeout} ms`
    this.abort({ code: 'TIMEOUT', message: `"${this.arrival.capability}" ${why}, and was cancelled. It may have partly run.`, retryable: idempotent }, 'lost')
  }

  /** With no `type`, the store has already taken the task from this attempt. */
  abort (why: Failure, type?: 'failed' | 'lost'): void {
    if (!this.working) { return }
    this.abortedBy = why
    if (type === undefined) {
      this.conclude(undefined, why)
    } else if (this.queued) {
      this.refuse({ code: 'OVERLOADED', message: `"${this.arrival.capability}" was at its concurrency or its rate, and the task did not start.` })
    } else {
      this.crowd?.gaveUp()
      this.falter(type, why)
    }
    this.controller?.abort(toReachError(why))
  }

  private get writes (): UserStatement[] {
    return this.task.writes
  }

  private async tell (news: News | undefined, buysTime: boolean): Promise<void> {
    if (buysTime) {
      this.watchdog.deadline = this.owner.monotonic() + (this.terms.timeout ?? LONGEST_SILENCE)
      this.owner.retimed(this)
    }
    if (news === undefined) { return }
    this.news.push(news)
    return this.owner.save(this)
  }

  private encodeOutput (value: unknown): Uint8Array | undefined {
    if (!this.working) { return undefined }
    try {
      return encode(value, this.itemBytes === 0 ? RESULT : { ...RESULT, maxBytes: Math.max(0, MAX_TASK_BYTES - this.itemBytes) })
    } catch (err) {
      const { code, message } = toFailure(err, 'INVALID_OUTPUT')
      const why = code === 'TOO_LARGE' ? `result passes a task's limit of ${MAX_TASK_BYTES / MiB} MiB.` : message
      this.abort({ code, message: `"${this.arrival.capability}" ran, but its ${why}` }, 'failed')
      return undefined
    }
  }

  private falter (type: 'refused' | 'failed' | 'lost', failure: Failure): void {
    this.conclude({ type, failure, retryable: toReachError(failure).retryable, jitter: this.owner.jitter() }, failure)
  }

  private conclude (verdict: Verdict | undefined, failure?: Failure): void {
    if (!this.working) { return }
    this.working = false
    this.onDone?.(failure?.code)
    this.watcher?.ended(this, failure)
    this.owner.ended(this, verdict)
  }
}
