import { FairQueue } from './fair-queue.ts'
import type { Work } from './work.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'

/** One handler that outlives its call may merely be slow. */
const STUCK_AFTER = 3

/** How often calls may start: a capability's rate, or a caller's quota. */
export interface Pace {
  /** The name under which its refusals are counted. */
  readonly bound: string
  /** The least time until a call may start, with `ahead` calls to start before it. */
  delay(ahead?: number): number
  started(): void
  /** Why a call is refused: its queue `isFull`, or else its turn would come too late. */
  explain(label: string, retryAfter: number, isFull: boolean): string
}

export interface Limits {
  concurrency: number
  queue: number
  pace?: Pace
}

/** Holds runs to a concurrency and a pace, with a bounded queue that callers share evenly. */
export class Turnstile {
  /** When a running handler's call last timed out or was cancelled. */
  gaveUpAt = 0
  /** How many were, since any handler last ended. */
  private givenUp = 0
  private running = 0
  private readonly waiting = new FairQueue()
  private readonly pace?: Pace
  private admitting = false
  private timer?: Timer

  constructor (private readonly limits: Limits, private readonly parts: { clock: Clock, events: Events }) {
    this.pace = limits.pace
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
    this.gaveUpAt = this.parts.clock.monotonic()
  }

  /** Whether the run may start now. If so, it must `leave` when its handler ends. */
  tryEnter (): boolean {
    return this.waiting.size === 0 && this.enter()
  }

  /** Queues the run or refuses it, and says whether it was queued. A call that the pace cannot let in before its deadline is told so at once. */
  wait (run: Work, label: string, start: () => void): boolean {
    const { pace, waiting, limits } = this
    const delay = pace?.delay(waiting.ahead(run)) ?? 0
    const isLate = delay > 0 && this.parts.clock.monotonic() + delay >= run.deadline
    if (isLate || (waiting.size >= limits.queue && !this.hasSpare(run))) {
      this.turnAway(run, label, waiting.size >= limits.queue)
      return false
    }
    waiting.add(run, start)
    run.queued = true
    run.onDone = () => {
      waiting.delete(run)
      if (waiting.size === 0) { this.disarm() }
    }
    this.arm()
    return true
  }

  /** Refuses a run that cannot start now, and counts it. */
  turnAway (run: Work, label: string, hasNoRoom = true): void {
    const { pace, parts: { events } } = this
    const delay = pace?.delay(this.waiting.ahead(run)) ?? 0
    if (pace !== undefined && (!hasNoRoom || !this.isFull)) {
      const retryAfter = Math.max(1, Math.ceil(delay))
      events.refuse(pace.bound, run.caller.id)
      run.refuse({ code: 'RATE_LIMITED', message: pace.explain(label, retryAfter, hasNoRoom), details: { retryAfter } })
    } else {
      events.refuse('capability queue', run.caller.id)
      run.refuse({ code: 'OVERLOADED', message: `${label} is at its concurrency, and its queue is full. Try again later, or add providers.` })
    }
  }

  /** Whether the queue is past its length, which only callers behind another's flood can make it. */
  get isFlooded (): boolean {
    return this.waiting.size > this.limits.queue && this.waiting.callers > 1
  }

  leave (): void {
    this.running--
    this.givenUp = 0
    if (this.waiting.size > 0) { this.admit() }
  }

  /** A run that waits was promised its place, so behind a flood the other callers have as many places again. */
  private hasSpare (run: Work): boolean {
    return this.waiting.size < 2 * this.limits.queue && this.waiting.isOutnumbered(run)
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
    while (this.waiting.size > 0 && this.enter()) {
      const [run, start] = this.waiting.shift()
      run.queued = false
      start()
    }
    this.admitting = false
    this.arm()
  }

  /** When only the pace holds the queue, no handler's end will move it. */
  private arm (): void {
    if (this.pace === undefined || this.waiting.size === 0 || this.isFull) { return }
    this.timer ??= this.parts.clock.after(Math.ceil(this.pace.delay()), () => { this.admit() })
  }

  private disarm (): void {
    this.timer?.cancel()
    this.timer = undefined
  }
}
