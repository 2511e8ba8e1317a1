import { SECOND } from '../../protocols/limits.ts'
import type { Agenda } from './agenda.ts'

/** A long advance is time that the test asked for. This much of it still counts, since it may be a turn of a loop that never ends. */
const COUNTED = 10 * SECOND

interface Wait {
  what: string
  owner?: object
  /** When it began, less the time that had been excused by then. */
  since: number
  promise: Promise<unknown>
  reject(error: unknown): void
}

/** What the test is known to be awaiting. Time moves at full speed while there is any. */
export class Waits {
  begun = 0
  onBegun?: () => void
  private readonly open = new Set<Wait>()
  private excused = 0
  private excusedUntil = 0

  /** `patience` is how long one wait may last. */
  constructor (private readonly agenda: Agenda, readonly patience: number) {}

  get size (): number {
    return this.open.size
  }

  /** When the oldest wait will have lasted too long. */
  get deadline (): number {
    const [oldest] = this.open
    return oldest.since + this.excused + this.patience
  }

  get pending (): string[] {
    return [...this.open].map(({ what }) => what)
  }

  track<Value> (what: string, work: Promise<Value>, owner?: object): Promise<Value> {
    const { promise, resolve, reject } = Promise.withResolvers<Value>()
    const wait = { what, owner, promise, reject, since: Math.max(this.agenda.now, this.excusedUntil) - this.excused }
    this.open.add(wait)
    this.begun++
    work.then(value => {
      this.open.delete(wait)
      resolve(value)
    }, err => {
      this.open.delete(wait)
      reject(err)
    })
    this.onBegun?.()
    return promise
  }

  advance (ms: number): Promise<void> {
    const until = this.agenda.now + ms - COUNTED
    if (until > Math.max(this.agenda.now, this.excusedUntil)) {
      this.excused += until - Math.max(this.agenda.now, this.excusedUntil)
      this.excusedUntil = until
    }
    // The second appointment comes after all else that is due at that very time.
    return this.track(`advance(${ms})`, new Promise(resolve => { this.agenda.after(ms, () => { this.agenda.after(0, resolve) }) }))
  }

  /** Whatever is open may now fail with nobody listening. */
  forgive (): void {
    for (const { promise } of this.open) { promise.catch(() => {}) }
  }

  /** Rejects all waits, or one owner's. */
  fail (error: Error, owner?: object): void {
    for (const wait of this.open) {
      if (owner !== undefined && wait.owner !== owner) { continue }
      this.open.delete(wait)
      wait.promise.catch(() => {})
      wait.reject(error)
    }
  }
}
