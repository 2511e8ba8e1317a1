import { MalformedFrame } from '../channel/wire.ts'
import { LEASE, SECOND } from '../limits.ts'
import { Frame } from './frames.ts'
import { Pulse } from './pulse.ts'
import { Redial } from './redial.ts'
import type { Lane } from './lane.ts'
import type { Link, LinkParts } from './link.ts'
import type { PulseListener } from './pulse.ts'
import type { Opened, RedialListener } from './redial.ts'
import type { WireListener } from '../channel/wire.ts'
import type { Failure } from '../failure.ts'

const IGNORE: WireListener = { frame () {}, heard () {}, closed () {} }

/** Keeps a lane supplied with a live wire, and decides what a break or a silence means for its calls. */
export class Lifeline implements PulseListener, RedialListener {
  readonly pulse: Pulse
  readonly redial: Redial
  /** A call was given up, and no wire is known to have said so. The next RESUME will. */
  owesCancel = false
  /** The dial in progress may have taken the old connection. */
  private owesMove = false
  private epoch?: string
  private session = 0
  private pingedAt?: number

  constructor (private readonly parts: LinkParts, private readonly link: Link, private readonly lane: Lane) {
    this.pulse = new Pulse(parts.clock, this)
    this.redial = new Redial(parts, link.peer, { number: parts.nextLane(), priority: lane.priority }, this)
  }

  /** Finds out, with no call at stake, whether the peer answers. */
  probe (): void {
    this.pulse.expect()
    if (this.lane.wire === undefined) { this.redial.soon() }
  }

  /** Takes a new wire, and resumes on it. */
  move (): void {
    this.owesMove = this.redial.isDialling
    if (this.lane.wire !== undefined) { this.redial.now() }
  }

  /** Tells the callee that nothing will be resumed. */
  async close (): Promise<void> {
    const { wire } = this.lane
    this.lane.wire = undefined
    this.pulse.stop()
    this.redial.stop()
    if (wire === undefined) { return }
    wire.listener = IGNORE
    wire.send([Frame.CLOSE])
    await wire.end()
  }

  broke (error?: Error): void {
    if (this.redial.isDialling) { return }
    this.link.troubled()
    if (error instanceof MalformedFrame) {
      this.parts.events.refuse('malformed frame', this.link.peer)
      this.loseSent(`it sent a ${error.message}`)
    }
    if (this.needsWire()) { this.probe() } else { this.pulse.giveUp() }
  }

  opened ({ wire, epoch, session, highest, rtt }: Opened): void {
    const [old, sameEpoch] = [this.lane.wire, epoch === this.epoch]
    if (old !== undefined) {
      old.listener = IGNORE
      old.abort()
    }
    const known = sameEpoch && session === this.session
    const lost = known ? [] : this.lane.takeSent()
    this.epoch = epoch
    this.session = session
    this.owesCancel = false
    this.pingedAt = undefined
    this.link.rtt = rtt
    this.link.opened()
    this.lane.resume(wire, known ? highest : 0)
    if (this.owesMove) { this.move() }
    for (const call of lost) { call.lost(sameEpoch ? 'the provider gave up waiting for this agent to reconnect' : 'the provider restarted') }
  }

  failed (why: Failure, final: boolean): void {
    // The old wire came back to life meanwhile.
    if (this.lane.wire !== undefined && !this.pulse.isSilent) { return }
    this.link.troubled()
    if (final) { this.loseSent(why.message.replace(/\.$/, '')) } else { this.lane.moveRepeatable() }
    this.lane.refuseUnsent(why)
    if (!this.needsWire()) { this.pulse.giveUp() }
  }

  needsWire (): boolean {
    return this.lane.wire === undefined ? this.isBusy() : this.pulse.isSilent
  }

  isSilent (): boolean {
    return this.pulse.isSilent
  }

  isBusy (): boolean {
    return this.lane.hasCalls || (this.owesCancel && this.lane.wire === undefined)
  }

  beat (): void {
    if (!this.lane.acksCanWait) { this.lane.flushAcks() }
    if (this.lane.wire !== undefined && !this.pulse.isSilent) { this.redial.proven() }
  }

  ping (): void {
    this.pingedAt ??= this.parts.clock.monotonic()
    this.lane.wire?.send([Frame.PING])
  }

  ponged (): void {
    if (this.pingedAt !== undefined) { this.link.rtt = this.parts.clock.monotonic() - this.pingedAt }
    this.pingedAt = undefined
  }

  silent (): void {
    this.link.troubled()
    this.lane.moveRepeatable()
    // The peer may be well, behind a connection that died without a word.
    if (this.needsWire()) { this.redial.soon() }
  }

  leaseEnded (): void {
    this.loseSent(`the provider has been silent for ${LEASE / SECOND} s`)
    this.lane.wire?.abort()
    this.parts.dialer.hangUp(this.link.peer)
  }

  idle (): void {
    this.link.retire(this.lane)
  }

  private loseSent (why: string): void {
    for (const call of this.lane.takeSent()) { call.lost(why) }
    this.owesCancel = false
  }
}
