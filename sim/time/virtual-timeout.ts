import { AsyncResource } from 'node:async_hooks'
import { LONGEST_TIMER } from '../../protocols/limits.ts'
import { Job } from './process.ts'
import type { Scope } from './process.ts'

/** A loop of immediates would hold time still for ever, so beyond this many they take time. */
const FREE_IMMEDIATES = 10_000

export type TimerKind = 'timeout' | 'interval' | 'immediate'

/** What `setTimeout`, `setInterval` and `setImmediate` return during a run: Node's `Timeout`, in virtual time. */
export class VirtualTimeout {
  private job?: Job
  private isHeld = true
  private isCleared = false
  private readonly fire: () => void

  constructor (private readonly scope: Scope, private readonly kind: TimerKind, callback: () => void, private readonly ms = 1) {
    // The user's own async context, such as a tracer's, must reach the callback.
    const context = scope.isUser ? new AsyncResource('VirtualTimeout') : undefined
    this.fire = () => {
      if (kind === 'interval') { this.refresh() }
      if (context === undefined) { callback.call(this) } else { context.runInAsyncScope(callback, this) }
    }
    this.refresh()
  }

  refresh (): this {
    if (this.isCleared) { return this }
    this.job?.cancel()
    this.job = this.scope.process.book(this.delay(), new Job(this.scope, this.fire, true))
    this.job.isHeld = this.isHeld
    return this
  }

  ref (): this { return this.hold(true) }
  unref (): this { return this.hold(false) }
  hasRef (): boolean { return this.isHeld }

  close (): this {
    this.isCleared = true
    this.job?.cancel()
    return this
  }

  [Symbol.dispose] (): void {
    this.close()
  }

  private delay (): number {
    if (this.kind === 'immediate') { return this.scope.process.parts.agenda.keptThisInstant < FREE_IMMEDIATES ? 0 : 1 }
    return this.ms >= 1 && this.ms <= LONGEST_TIMER ? Math.trunc(this.ms) : 1
  }

  private hold (isHeld: boolean): this {
    this.isHeld = isHeld
    if (this.job !== undefined) { this.job.isHeld = isHeld }
    return this
  }
}
