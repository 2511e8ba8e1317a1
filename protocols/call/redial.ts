import { Wire } from '../channel/wire.ts'
import { backOff, within } from '../clock.ts'
import { toFailure } from '../failure.ts'
import { DIAL_TIMEOUT, SECOND } from '../limits.ts'
import { jittered } from '../random.ts'
import { Frame, count, text } from './frames.ts'
import type { Priority } from '../channel/priority.ts'
import type { Clock, Timer } from '../clock.ts'
import type { Failure } from '../failure.ts'
import type { Random } from '../random.ts'
import type { MessageStream } from '@libp2p/interface'

/** How the channel reaches peers. */
export interface Dialer {
  /**
   * A channel stream to a member. `fresh` asks for a new connection, because the present one is silent.
   * An error whose details hold `refused: true` means that nothing listens where the peer did, and `absent: true` that its relay has lost it.
   */
  open(peer: string, options: { fresh: boolean, signal: AbortSignal }): Promise<MessageStream>
  /** What a hub says of the peer. It is unknown while no hub can be reached. */
  presence(peer: string): 'online' | 'away' | 'unknown'
  /** Closes the connections to a peer that stayed silent for its whole lease. */
  hangUp(peer: string): void
}

export interface RedialParts {
  clock: Clock
  random: Random
  dialer: Dialer
  /** Random for each start of this agent. */
  epoch: string
}

export interface Opened {
  wire: Wire
  epoch: string
  session: number
  /** The highest call id that the session has seen. */
  highest: number
  rtt: number
}

export interface RedialListener {
  needsWire(): boolean
  isSilent(): boolean
  opened(opened: Opened): void
  /** `final` means that the process that had our calls is gone, or will not talk to us. */
  failed(why: Failure, final: boolean): void
}

const FIRST_WAIT = 50
const LONGEST_WAIT = 2 * SECOND
/** With no hub to confirm a death, a port must stay closed this long to count as one. */
const REFUSED_FOR = 5 * SECOND
/** A peer whose connection to its relay merely broke is back within this. */
const ABSENT_FOR = 2 * SECOND

/** Gets a lane its wire, and a new one when that breaks. */
export class Redial {
  private attempt?: AbortController
  private timer?: Timer
  private failures = 0
  private stopped = false
  private refusedSince?: number

  constructor (private readonly parts: RedialParts, private readonly peer: string, private readonly lane: { number: number, priority: Priority }, private readonly listener: RedialListener) {}

  get isDialling (): boolean {
    return this.attempt !== undefined
  }

  now (): void {
    if (this.attempt !== undefined) { return }
    this.timer?.cancel()
    this.timer = undefined
    const attempt = this.attempt = new AbortController()
    this.open(attempt.signal).catch(err => {
      if (attempt.signal.aborted) { return }
      this.attempt = undefined
      const failure = toFailure(err, 'UNREACHABLE')
      this.failures++
      this.listener.failed(failure, this.isFinal(failure))
      if (this.listener.needsWire()) { this.soon() }
    })
  }

  /** At once the first time, and with a growing wait while wires keep failing. */
  soon (): void {
    if (this.attempt !== undefined || this.timer !== undefined || this.stopped) { return }
    const wait = this.failures === 0 ? 0 : jittered(backOff(this.failures - 1, FIRST_WAIT, LONGEST_WAIT), this.parts.random)
    this.timer = this.parts.clock.after(wait, () => { this.now() })
  }

  /** The wire has lasted, so its next break earns no wait. */
  proven (): void {
    this.failures = 0
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
    this.attempt?.abort()
  }

  private async open (stopped: AbortSignal): Promise<void> {
    const { clock, dialer, epoch } = this.parts
    const stream = await dialer.open(this.peer, { fresh: this.listener.isSilent(), signal: stopped })
    await within(clock, DIAL_TIMEOUT, stopped, async signal => new Promise<void>((resolve, reject) => {
      const askedAt = clock.monotonic()
      const onAbort = (): void => { wire.abort(signal.reason) }
      const wire: Wire = new Wire(stream, clock, {
        heard () {},
        closed: error => { reject(error ?? new Error('the channel closed while it was opening')) },
        frame: header => {
          if (header[0] !== Frame.OPENED) { return }
          const opened = { wire, epoch: text(header[1], 64), session: count(header[2]), highest: count(header[3]), rtt: clock.monotonic() - askedAt }
          signal.removeEventListener('abort', onAbort)
          this.attempt = this.refusedSince = undefined
          this.failures++
          resolve()
          // In this very tick, since the next frame of the batch belongs to the lane.
          this.listener.opened(opened)
        }
      })
      signal.addEventListener('abort', onAbort)
      wire.prioritise(this.lane.priority)
      wire.send([Frame.OPEN, epoch, this.lane.number, this.lane.priority])
    }))
  }

  private isFinal ({ code, details }: Failure): boolean {
    if (code === 'VERSION_MISMATCH' || (code === 'DENIED' && details?.reason !== 'expired')) { return true }
    const presence = this.parts.dialer.presence(this.peer)
    const refused = details?.refused === true
    if (!refused && !(details?.absent === true && presence === 'away')) {
      this.refusedSince = undefined
      return false
    }
    const now = this.parts.clock.monotonic()
    if (!refused) { return now - (this.refusedSince ??= now) >= ABSENT_FOR }
    return presence === 'away' || (presence === 'unknown' && now - (this.refusedSince ??= now) >= REFUSED_FOR)
  }
}
