import { Deadlines } from '../../../protocols/call/deadlines.ts'
import { sleep } from '../../../protocols/clock.ts'
import { codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { sharedController } from '../../../protocols/shared-controller.ts'
import { StatementRefused, rolledBack } from '../store/sql.ts'
import { retryWait } from '../waits.ts'
import { conclude, report } from './runs.ts'
import type { Attempt, AttemptOwner } from './attempt.ts'
import type { Verdict } from './runs.ts'
import type { Expiring } from '../../../protocols/call/deadlines.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Random } from '../../../protocols/random.ts'
import type { Store } from '../store/store.ts'

const TAKEN: Failure = { code: 'CANCELLED', message: 'the task was cancelled, or has passed to another replica.' }

export interface AttemptsParts {
  clock: Clock
  random: Random
  events: Events
  store: Store
  failed(err: unknown): void
}

/** The attempts that this agent is running from one store, until what became of each is stored. */
export class Attempts implements AttemptOwner {
  readonly running = new Map<string, Attempt>()
  private readonly deadlines: Deadlines<Expiring>
  private readonly saving = new Map<Attempt, Promise<void>>()
  private readonly endings = new Set<Promise<void>>()
  private readonly stopping = sharedController()
  private onQuiet?: () => void

  /** `freed` is called as an attempt ends, so that the next is claimed in the transaction that records it. */
  constructor (private readonly parts: AttemptsParts, private readonly freed: (attempt: Attempt) => void) {
    this.deadlines = new Deadlines(parts.clock)
  }

  add (attempt: Attempt): void {
    this.take(attempt.id)
    this.running.set(attempt.id, attempt)
    this.retimed(attempt)
  }

  /** The store no longer lets the attempt at a task record anything. */
  take (id: string): void {
    this.running.get(id)?.abort(TAKEN)
  }

  monotonic (): number { return this.parts.clock.monotonic() }
  jitter (): number { return this.parts.random.fraction() }
  retimed ({ watchdog }: Attempt): void { this.deadlines.watch(watchdog) }
  dropped ({ caller }: Attempt): void { this.parts.events.refuse('progress', caller.id) }

  /** Stores its news, if it has any, and renews its lease. */
  save (attempt: Attempt): Promise<void> {
    let saved = this.saving.get(attempt)
    if (saved === undefined) {
      saved = this.record(attempt).catch(this.parts.failed).finally(() => {
        this.saving.delete(attempt)
        if (attempt.working && attempt.news.length > 0) { void this.save(attempt) }
      })
      this.saving.set(attempt, saved)
    }
    return saved
  }

  ended (attempt: Attempt, verdict: Verdict | undefined): void {
    this.deadlines.forget(attempt.watchdog)
    this.running.delete(attempt.id)
    if (verdict !== undefined) {
      const earlier = this.saving.get(attempt)
      const ending: Promise<void> = (earlier?.then(async () => this.record(attempt, verdict)) ?? this.record(attempt, verdict)).catch(this.parts.failed).then(() => { this.endings.delete(ending) })
      this.endings.add(ending)
    }
    this.freed(attempt)
    if (this.running.size === 0) { this.onQuiet?.() }
  }

  /** Resolves when no handler is running. */
  async idle (): Promise<void> {
    if (this.running.size > 0) { await new Promise<void>(resolve => { this.onQuiet = resolve }) }
  }

  /** Resolves when every attempt that has ended is stored, or the store has failed once more. */
  async stop (): Promise<void> {
    this.stopping.abort()
    this.deadlines.stop()
    await Promise.all(this.endings)
  }

  /** A finished handler's result is worth waiting for the store, rather than running it again. */
  private async record (attempt: Attempt, verdict?: Verdict): Promise<void> {
    const { store, clock, failed } = this.parts
    for (let failures = 1; ; failures++) {
      let saved = 0
      try {
        const isHeld = await store.run(function * (tx) {
          saved = attempt.news.length
          const task = yield * report(tx, attempt, attempt.news)
          if (task !== undefined && verdict !== undefined) { yield * conclude(tx, task, verdict) }
          return task !== undefined
        }, { inbox: [attempt.id] })
        attempt.news.splice(0, saved)
        if (!isHeld) { attempt.abort(TAKEN) }
        return
      } catch (err) {
        if (err instanceof StatementRefused) {
          return this.record(attempt, { type: 'failed', failure: rolledBack(attempt.arrival.capability, err), retryable: false, jitter: this.jitter() })
        }
        if (codeOf(err) === 'OUTCOME_UNKNOWN' && saved > 0) { return this.loseTrack(attempt, err) }
        if (failures === 1) { failed(err) }
        await sleep(clock, Math.min(5000, retryWait(failures, 100)), this.stopping.signal).catch(() => { throw err })
      }
    }
  }

  /** Its items may or may not be stored, and writing them again could repeat some. Its lease ends, and it runs again. */
  private loseTrack (attempt: Attempt, err: unknown): void {
    attempt.news = []
    attempt.attempt = -1
    attempt.abort({ code: 'UNAVAILABLE', message: messageOf(err) })
  }
}
