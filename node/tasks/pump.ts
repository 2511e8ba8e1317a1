import { backOff } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'

const FIRST_WAIT = 250
const LONGEST_WAIT = 10 * SECOND

/** Runs a step whenever it is woken or due, and never two at once. The step resolves to how long it may sleep. */
export class Pump {
  private timer?: Timer
  private turn?: Promise<void>
  private woken = false
  private stopped = false
  private failures = 0

  /** `failed` hears of the first of each run of failures. */
  constructor (private readonly clock: Clock, private readonly step: () => Promise<number>, private readonly failed: (err: unknown) => void) {}

  wake (): void {
    this.woken = true
    if (!this.stopped) { this.turn ??= this.run() }
  }

  /** Resolves when it next sleeps. */
  async rested (): Promise<void> {
    await this.turn
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
  }

  private async run (): Promise<void> {
    let wait = 0
    this.timer?.cancel()
    while (!this.stopped && (this.woken || wait <= 0)) {
      this.woken = false
      try {
        wait = await this.step()
        this.failures = 0
      } catch (err) {
        if (this.failures === 0 && !this.stopped) { this.failed(err) }
        wait = backOff(this.failures++, FIRST_WAIT, LONGEST_WAIT)
        break
      }
    }
    this.turn = undefined
    if (!this.stopped && wait < Infinity) { this.timer = this.clock.after(wait, () => { this.wake() }) }
  }
}
