import { SECOND } from '../../protocols/limits.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'

/** Calls back a second after it is armed, so that what it drives costs an idle agent nothing, and a busy one no clock. */
export class Beat {
  private timer?: Timer
  private isStopped = false

  constructor (private readonly clock: Clock, private readonly callback: () => void) {}

  arm (): void {
    if (this.isStopped) { return }
    this.timer ??= this.clock.after(SECOND, () => {
      this.timer = undefined
      this.callback()
    })
  }

  stop (): void {
    this.isStopped = true
    this.timer?.cancel()
  }
}
