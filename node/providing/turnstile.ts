import { RateLimit } from './rate-limit.ts'
import type { Rate } from './rate-limit.ts'
import type { Work } from './work.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Failure } from '../../protocols/failure.ts'

/** One handler that outlives its call may merely be slow. */
const STUCK_AFTER = 3

export interface Limits {
  concurrency: number
  queue: number
  rate?: Rate
}

/** Holds a capability to its `concurrency` and `rate`, with a bounded queue in order of arrival. */
export class Turnstile {
  /** When a running handler's call last timed out or was cancelled. */
  gaveUpAt = 0
  /** How many were, since any handler last ended. */
  private givenUp = 0
  private running = 0
  private readonly waiting = new Map<Work, () => void>()
  private readonly pace?: RateLimit
  private admitting = false
  private timer?: Timer

  constructor (private readonly limits: Limits, private readonly clock: Clock) {
    this.pace = limits.rate === undefined ? undefined : new RateLimit(limits.rate, clock)
  }

  get load (): number {
    return this.running + this.waiting.size
  }

  /** How many runs wait. */
  get length (): number {
    return this.waiting.size
  }

  get isFull (): boolean {
    return this.running >= this.limits.concurrency
  }

  get isStuck (): boolean {
    return this.givenUp >= Math.min(STUCK_AFTER, this.limits.concurrency)
  }

  gaveUp (): void {
    this.givenUp++
    this.gaveUpAt = this.clock.monotonic()
  }

  /** Whether the run may start now. If so, it must `leave` when its handler ends. */
  tryEnter (): boolean {
    return this.waiting.size === 0 && this.enter()
  }

  /** Queues the run, or says why not. A call that the rate cannot let in before its deadline is told so at once. */
  wait (run: Work, label: string, start: () => void): Failure | undefined {
    const { pace, waiting, limits } = this
    const delay = pace?.delay(waiting.size) ?? 0
    const isFull = waiting.size >= limits.queue
    if (pace !== undefined && delay > 0 && (isFull ? this.running < limits.concurrency : this.clock.monotonic() + delay >= run.deadline)) {
      const [{ calls, per }, retryAfter] = [pace.rate, Math.ceil(delay)]
      return { code: 'RATE_LIMITED', message: `${label} takes ${calls} call${calls === 1 ? '' : 's'} in ${Math.round(per)} ms, and ${isFull ? 'its queue is full' : 'this one\'s turn would come after its deadline'}. Try again in ${retryAfter} ms, or add providers.`, details: { retryAfter } }
    }
    if (isFull) { return { code: 'OVERLOADED', message: `${label} is at its concurrency, and its queue is full. Try again later, or add providers.` } }
    waiting.set(run, start)
    run.queued = true
    run.onDone = () => {
      waiting.delete(run)
      if (waiting.size === 0) { this.disarm() }
    }
    this.arm()
    return undefined
  }

  leave (): void {
    this.running--
    this.givenUp = 0
    if (this.waiting.size > 0) { this.admit() }
  }

  private enter (): boolean {
    if (this.isFull || (this.pace !== undefined && this.pace.delay() > 0)) { return false }
    this.pace?.started()
    this.running++
    return true
  }

  private admit (): void {
    // A handler that returns at once leaves from within this loop.
    if (this.admitting) { return }
    this.admitting = true
    this.disarm()
    for (const [run, start] of this.waiting) {
      if (!this.enter()) { break }
      this.waiting.delete(run)
      run.queued = false
      start()
    }
    this.admitting = false
    this.arm()
  }

  /** When only the rate holds the queue, no handler's end will move it. */
  private arm (): void {
    if (this.pace === undefined || this.waiting.size === 0 || this.isFull) { return }
    this.timer ??= this.clock.after(Math.ceil(this.pace.delay()), () => { this.admit() })
  }

  private disarm (): void {
    this.timer?.cancel()
    this.timer = undefined
  }
}
