import { LEASE, MINUTE, SECOND } from '../limits.ts'
import type { Clock, Timer } from '../clock.ts'

const BEAT = SECOND
const SILENT_BEATS = 3
const LEASE_BEATS = LEASE / BEAT
/** The callee, too, must hear something, even while it does all the talking. */
const PING_EVERY_BEATS = 10
export const LANE_IDLE = 5 * MINUTE

export interface PulseListener {
  /** Whether anything waits on the peer. */
  isBusy(): boolean
  beat(): void
  ping(): void
  /** Called on each beat of a silence. */
  silent(): void
  leaseEnded(): void
  idle(): void
}

/**
 * Notices a peer's silence. It counts beats rather than time, so that a caller whose own event
 * loop was blocked does not blame the peer. An idle lane has no beat, and sends nothing.
 */
export class Pulse {
  private timer?: Timer
  private beating = false
  private stopped = false
  private beats = 0
  private missed = 0
  private heardSinceBeat = false
  /** Something was sent that the peer must answer, whether or not its call is still wanted. */
  private awaited = false

  constructor (private readonly clock: Clock, private readonly listener: PulseListener) {}

  get isSilent (): boolean {
    return this.missed >= SILENT_BEATS
  }

  heard (): void {
    this.heardSinceBeat = true
    this.awaited = false
    this.missed = 0
  }

  /** Starts beating, and goes on until the peer is heard and nothing waits. */
  expect (): void {
    this.awaited = true
    if (this.beating) { return }
    this.beating = true
    this.heardSinceBeat = false
    this.after(BEAT, () => { this.beat() })
  }

  /** No answer will come to what was sent so far. */
  giveUp (): void {
    this.awaited = false
    this.missed = 0
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
  }

  private beat (): void {
    this.listener.beat()
    if (!this.awaited && !this.listener.isBusy()) {
      this.beating = false
      this.after(LANE_IDLE, () => { this.listener.idle() })
      return
    }
    this.after(BEAT, () => { this.beat() })
    if (!this.heardSinceBeat) { this.missed++ }
    this.heardSinceBeat = false
    if (this.missed >= LEASE_BEATS) {
      this.giveUp()
      this.listener.leaseEnded()
    } else if (this.isSilent) {
      this.listener.silent()
    } else if (this.missed === 1 || ++this.beats % PING_EVERY_BEATS === 0) {
      this.listener.ping()
    }
  }

  private after (ms: number, callback: () => void): void {
    this.timer?.cancel()
    if (!this.stopped) { this.timer = this.clock.after(ms, callback) }
  }
}
