import { SECOND } from '../../protocols/limits.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'

/** How far ahead of its rate a member may run. */
const BURST = SECOND / 10

/** One member's share of a relay, over all of its circuits: a byte rate that slows and never drops. */
export class Allowance {
  /** The halves of circuits that end at the member, and how many of those it opened. */
  halves = 0
  opened = 0
  /** When what it has sent will have been paid for. */
  private paidAt = -Infinity
  private readonly waiting = new Set<() => void>()
  private timer?: Timer

  constructor (private readonly clock: Clock, private readonly bytesPerSecond: number) {}

  /** False asks the reader to stop until `resume` is called. */
  spend (bytes: number, resume: () => void): boolean {
    const now = this.clock.monotonic()
    this.paidAt = Math.max(this.paidAt, now) + bytes * SECOND / this.bytesPerSecond
    if (this.paidAt - now <= BURST) { return true }
    this.waiting.add(resume)
    this.timer?.cancel()
    this.timer = this.clock.after(this.paidAt - now - BURST, () => {
      const resumes = [...this.waiting]
      this.waiting.clear()
      for (const resume of resumes) { resume() }
    })
    return false
  }

  stop (): void {
    this.timer?.cancel()
  }
}
