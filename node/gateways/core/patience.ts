import type { Clock, Timer } from '../../../protocols/clock.ts'

/** How long a stop waits. A second stop may have less patience than the first. */
export class Patience {
  private until = Infinity
  private timer?: Timer
  private isWaiting = true
  private readonly over = Promise.withResolvers<void>()

  constructor (private readonly clock: Clock) {}

  get left (): number {
    return Math.max(0, this.until - this.clock.monotonic())
  }

  limit (ms: number): void {
    if (!this.isWaiting || ms >= this.left) { return }
    this.until = this.clock.monotonic() + ms
    this.timer?.cancel()
    this.timer = this.clock.after(ms, this.over.resolve)
  }

  async waitFor (work: Promise<unknown>): Promise<void> {
    await Promise.race([this.over.promise, work.catch(() => {})])
    this.isWaiting = false
    this.timer?.cancel()
  }
}
