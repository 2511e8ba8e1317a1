import { AsyncLocalStorage } from 'node:async_hooks'
import type { Agenda, Appointment } from './agenda.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Random } from '../../protocols/random.ts'

/** Every run starts on the same date, so that its signatures repeat. */
export const START_DATE = Date.UTC(2030, 0, 1)

/** Whose code is running: which process's, and whether the user's or the product's. */
export interface Scope {
  process: Process
  isUser: boolean
}

export const scopes = new AsyncLocalStorage<Scope | undefined>()

/** A callback that waits for its time, and then for its process to be running. */
export class Job implements Timer {
  appointment?: Appointment
  /** Whether it would keep a real process alive. */
  isHeld = true

  constructor (readonly scope: Scope, readonly callback: () => void, readonly isTimer: boolean) {}

  cancel (): void {
    this.appointment?.cancel()
    this.scope.process.jobs.delete(this)
  }
}

export interface ProcessParts {
  agenda: Agenda
  /** Stands behind `Math.random` and `crypto.getRandomValues`. */
  random: Random
  /** How far its host's wall clock is ahead. */
  skew(): number
}

/** One start of an agent or a hub, or the test itself. All that it does later goes through here, so it can be frozen or killed. */
export class Process implements Clock {
  state: 'running' | 'paused' | 'dead' = 'running'
  readonly jobs = new Set<Job>()
  readonly product: Scope = { process: this, isUser: false }
  readonly user: Scope = { process: this, isUser: true }
  private overdue: Job[] = []

  constructor (readonly parts: ProcessParts) {}

  now (): number {
    return Math.floor(START_DATE + this.parts.agenda.now + this.parts.skew())
  }

  monotonic (): number {
    return this.parts.agenda.now
  }

  /** Whole milliseconds, and at least one, as Node has it. */
  after (ms: number, callback: () => void): Job {
    return this.book(Math.max(1, Math.ceil(ms)), new Job(this.product, callback, true))
  }

  /** Hands the process an event from outside, such as bytes on a socket. */
  soon (callback: () => void): void {
    this.book(0, new Job(this.product, callback, false))
  }

  book (ms: number, job: Job): Job {
    if (this.state === 'dead') { return job }
    this.jobs.add(job)
    job.appointment = this.parts.agenda.after(ms, () => {
      if (this.state === 'paused') {
        this.overdue.push(job)
      } else {
        this.jobs.delete(job)
        scopes.run(job.scope, job.callback)
      }
    })
    return job
  }

  pause (): void {
    if (this.state === 'running') { this.state = 'paused' }
  }

  /** Late timers fire before sockets are read, as after a blocked event loop. */
  resume (): void {
    if (this.state !== 'paused') { return }
    this.state = 'running'
    for (const job of this.overdue.splice(0).sort((a, b) => Number(b.isTimer) - Number(a.isTimer))) {
      if (this.jobs.has(job)) { this.book(0, job) }
    }
  }

  kill (): void {
    this.state = 'dead'
    this.overdue = []
    for (const job of this.jobs) { job.cancel() }
  }
}
