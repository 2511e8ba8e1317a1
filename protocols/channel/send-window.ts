import { MiB } from '../limits.ts'
import { CREDIT_EVERY } from './records.ts'
import type { Clock } from '../clock.ts'

const SMALLEST = 2 * CREDIT_EVERY
const FIRST = 4 * CREDIT_EVERY
const LARGEST = 8 * MiB

/**
 * How many bytes a stream may have unacknowledged. All priorities share one socket, so whatever one
 * of them queues in the network delays the others. The window grows while credit returns promptly,
 * and shrinks when it returns later than twice the best round trip plus `tolerance`.
 */
export class SendWindow {
  tolerance = Infinity
  private size = FIRST
  private sent = 0
  private acknowledged = 0
  private bestTrip = Infinity
  /** The records after which the reader will give credit, and when each was sent. */
  private readonly marks: Array<{ end: number, at: number }> = []
  private marked = 0

  constructor (private readonly clock: Clock) {}

  get room (): number {
    return this.size - (this.sent - this.acknowledged)
  }

  /** The largest part worth sending: a slow link gets small ones, so that control traffic waits less. */
  get part (): number {
    return this.size / 2
  }

  spend (bytes: number): void {
    this.sent += bytes
    if (this.sent - this.marked >= CREDIT_EVERY) {
      this.marked = this.sent
      this.marks.push({ end: this.sent, at: this.clock.monotonic() })
    }
  }

  credit (total: number): void {
    if (total > this.sent) { throw new Error('credit for bytes that were never sent') }
    if (total <= this.acknowledged) { return }
    const fresh = total - this.acknowledged
    const wasBusy = this.room < this.size / 2
    this.acknowledged = total
    const mark = this.marks.splice(0, this.marks.findLastIndex(({ end }) => end <= total) + 1).at(-1)
    if (mark === undefined) { return }
    const trip = this.clock.monotonic() - mark.at
    this.bestTrip = Math.min(this.bestTrip, trip)
    if (trip > 2 * this.bestTrip + this.tolerance) {
      this.size = Math.max(SMALLEST, this.size - fresh / 2)
    } else if (wasBusy) {
      this.size = Math.min(LARGEST, this.size + fresh / 2)
    }
  }
}
