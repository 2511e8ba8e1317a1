import type { Work } from './work.ts'

/** Holds a capability to its `concurrency`, with a bounded queue in order of arrival. */
export class Turnstile {
  private running = 0
  private readonly waiting = new Map<Work, () => void>()
  private admitting = false

  constructor (private readonly concurrency: number, private readonly queue: number) {}

  /** How many runs wait. */
  get length (): number {
    return this.waiting.size
  }

  /** Whether the run may start now. If so, it must `leave` when its handler ends. */
  tryEnter (): boolean {
    if (this.running >= this.concurrency || this.waiting.size > 0) { return false }
    this.running++
    return true
  }

  /** False if the queue is full. */
  wait (run: Work, start: () => void): boolean {
    if (this.waiting.size >= this.queue) { return false }
    this.waiting.set(run, start)
    run.queued = true
    run.onDone = () => { this.waiting.delete(run) }
    return true
  }

  leave (): void {
    this.running--
    // A handler that returns at once leaves from within this loop.
    if (this.admitting || this.waiting.size === 0) { return }
    this.admitting = true
    for (const [run, start] of this.waiting) {
      if (this.running >= this.concurrency) { break }
      this.waiting.delete(run)
      run.queued = false
      this.running++
      start()
    }
    this.admitting = false
  }
}
