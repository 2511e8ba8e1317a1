import { MalformedFrame } from '../channel/wire.ts'
import { failureFromWire } from '../failure.ts'
import { KiB, LEASE, MiB, SECOND } from '../limits.ts'
import { pack } from '../value/codec.ts'
import { Budget } from './budget.ts'
import { Frame, MAX_TTL, count } from './frames.ts'
import { IdTable } from './id-table.ts'
import { Pulse } from './pulse.ts'
import { Redial } from './redial.ts'
import type { Call } from './call.ts'
import type { Link, LinkParts } from './link.ts'
import type { PulseListener } from './pulse.ts'
import type { Opened, RedialListener } from './redial.ts'
import type { Priority } from '../channel/priority.ts'
import type { Header, Wire, WireListener } from '../channel/wire.ts'
import type { Failure } from '../failure.ts'

const MAX_CALLS = 16_384
const MAX_BYTES = 256 * MiB
/** A result this large is acknowledged at once, so that its provider can let go of it. */
const ACK_AT_ONCE = 32 * KiB

/** The caller's end of one stream: the calls to one peer at one priority. It outlives any one wire. */
export class Lane implements WireListener, PulseListener, RedialListener {
  private wire?: Wire
  private readonly calls = new IdTable<Call>()
  private readonly budget = new Budget(MAX_CALLS, MAX_BYTES)
  private readonly pulse: Pulse
  private readonly redial: Redial
  private lastId = 0
  /** The highest id that was handed to a wire. A call above it surely did not start. */
  private sentId = 0
  private acks: number[] = []
  private epoch?: string
  private session = 0
  /** A call was given up, and no wire is known to have said so. The next RESUME will. */
  private owesCancel = false
  /** The dial in progress may have taken the old connection. */
  private owesMove = false
  private pingedAt?: number

  constructor (private readonly parts: LinkParts, private readonly link: Link, readonly priority: Priority) {
    this.pulse = new Pulse(parts.clock, this)
    this.redial = new Redial(parts, link.peer, { number: parts.nextLane(), priority }, this)
  }

  get isOpen (): boolean {
    return this.wire !== undefined
  }

  send (call: Call): void {
    if (this.budget.isFull(this.wire?.backlog)) {
      this.parts.events.refuse('calls to one peer', this.link.peer)
      call.refused({ code: 'OVERLOADED', message: `too many calls, or too much input, already wait for ${call.description}. Slow down, or add providers.` })
      return
    }
    call.lane = this
    call.id = ++this.lastId
    this.calls.add(call)
    this.budget.take(call.input.length)
    this.link.load++
    this.pulse.expect()
    if (this.wire === undefined) { this.redial.now() } else { this.transmit(this.wire, call) }
  }

  abandon (call: Call, timedOut: boolean): void {
    this.remove(call)
    if (call.id > this.sentId) { return }
    this.owesCancel = true
    this.pulse.expect()
    this.wire?.send([Frame.CANCEL, call.id, timedOut])
  }

  credit (call: Call): void {
    this.wire?.send([Frame.CREDIT, call.id, call.credited])
  }

  /** Finds out, with no call at stake, whether the peer answers. */
  probe (): void {
    this.pulse.expect()
    if (this.wire === undefined) { this.redial.soon() }
  }

  /** Takes a new wire, and resumes on it. */
  move (): void {
    this.owesMove = this.redial.isDialling
    if (this.wire !== undefined) { this.redial.now() }
  }

  /** Tells the callee that nothing will be resumed. */
  async close (): Promise<void> {
    const { wire } = this
    this.wire = undefined
    this.pulse.stop()
    this.redial.stop()
    if (wire === undefined) { return }
    wire.listener = IGNORE
    wire.send([Frame.CLOSE])
    await wire.end()
  }

  heard (): void {
    this.pulse.heard()
    this.link.heard()
  }

  frame (header: unknown[], value: unknown, size: number): void {
    if (header[0] === Frame.LEAVING) {
      this.link.leaving()
      this.flushAcks()
      return
    }
    const call = typeof header[1] === 'number' ? this.calls.get(header[1]) : undefined
    if (call === undefined) {
      if (header[0] === Frame.PONG) { this.ponged() }
      return
    }
    switch (header[0]) {
      case Frame.RESULT: this.answered(call, size, header[2]).deliver(value); break
      case Frame.ITEM: call.deliver(value, count(header[2])); break
      case Frame.END: this.answered(call, size, header[2]).end(); break
      case Frame.PROGRESS: call.progress(value); break
      case Frame.ERROR: case Frame.REFUSED: {
        const failure = failureFromWire(value, 'HANDLER_FAILED')
        const mayMove = header[0] === Frame.REFUSED || (failure.code === 'OUTCOME_UNKNOWN' && call.repeatable)
        this.answered(call, size, header[2])[mayMove ? 'refused' : 'threw'](failure)
        break
      }
      default:
    }
  }

  closed (error?: Error): void {
    this.wire = undefined
    this.acks = []
    if (this.redial.isDialling) { return }
    this.link.troubled()
    if (error instanceof MalformedFrame) {
      this.parts.events.refuse('malformed frame', this.link.peer)
      this.loseSent(`it sent a ${error.message}`)
    }
    if (this.needsWire()) { this.probe() } else { this.pulse.giveUp() }
  }

  opened ({ wire, epoch, session, highest, rtt }: Opened): void {
    const [old, sameEpoch, sentId] = [this.wire, epoch === this.epoch, this.sentId]
    if (old !== undefined) {
      old.listener = IGNORE
      old.abort()
    }
    const known = sameEpoch && session === this.session
    const waiting = this.calls.all()
    const lost = known ? [] : waiting.filter(({ id }) => id <= sentId)
    for (const call of lost) { this.remove(call) }

    wire.listener = this
    this.wire = wire
    this.epoch = epoch
    this.session = session
    this.acks = []
    this.owesCancel = false
    this.pingedAt = undefined
    this.link.rtt = rtt
    this.link.opened()
    this.heard()
    const resumed = waiting.filter(({ id }) => known && id <= highest)
    wire.send([Frame.RESUME], pack(resumed.map(({ id, received, credited }) => [id, received, credited])))
    for (const call of this.calls.all()) {
      if (!known || call.id > highest) { this.transmit(wire, call) }
    }
    if (this.owesMove) { this.move() }
    for (const call of lost) { call.lost(sameEpoch ? 'the provider gave up waiting for this agent to reconnect' : 'the provider restarted') }
  }

  failed (why: Failure, final: boolean): void {
    // The old wire came back to life meanwhile.
    if (this.wire !== undefined && !this.pulse.isSilent) { return }
    this.link.troubled()
    if (final) { this.loseSent(why.message.replace(/\.$/, '')) } else { this.moveRepeatable() }
    for (const call of this.calls.all().filter(({ id }) => id > this.sentId)) { this.remove(call).refused(why) }
    if (!this.needsWire()) { this.pulse.giveUp() }
  }

  needsWire (): boolean {
    return this.wire === undefined ? this.isBusy() : this.pulse.isSilent
  }

  isSilent (): boolean {
    return this.pulse.isSilent
  }

  isBusy (): boolean {
    return this.calls.size > 0 || (this.owesCancel && this.wire === undefined)
  }

  beat (): void {
    this.flushAcks()
    if (this.wire !== undefined && !this.pulse.isSilent) { this.redial.proven() }
  }

  ping (): void {
    this.pingedAt ??= this.parts.clock.monotonic()
    this.wire?.send([Frame.PING])
  }

  silent (): void {
    this.link.troubled()
    this.moveRepeatable()
    // The peer may be well, behind a connection that died without a word.
    if (this.needsWire()) { this.redial.soon() }
  }

  leaseEnded (): void {
    this.loseSent(`the provider has been silent for ${LEASE / SECOND} s`)
    this.wire?.abort()
    this.parts.dialer.hangUp(this.link.peer)
  }

  idle (): void {
    this.link.retire(this)
  }

  private ponged (): void {
    if (this.pingedAt !== undefined) { this.link.rtt = this.parts.clock.monotonic() - this.pingedAt }
    this.pingedAt = undefined
  }

  private transmit (wire: Wire, call: Call): void {
    const { capability, traceId, flags, context } = call.request
    call.sentAt = this.parts.clock.monotonic()
    const left = Math.max(1, Math.ceil(call.hardDeadline - call.sentAt))
    const ttl = left > MAX_TTL ? 0 : left
    const header: Header = [Frame.CALL, call.id, capability, ttl, traceId, flags]
    if (context !== undefined) { header.push(context) }
    this.sentId = Math.max(this.sentId, call.id)
    this.flushAcks()
    wire.sendCall(header, call.input)
  }

  private answered (call: Call, size: number, load: unknown): Call {
    call.providerLoad = typeof load === 'number' && load > 0 ? load : 0
    this.acks.push(call.id)
    if (size >= ACK_AT_ONCE || this.link.isLeaving) { this.flushAcks() }
    return this.remove(call)
  }

  private flushAcks (): void {
    if (this.acks.length === 0) { return }
    this.wire?.send([Frame.ACK, this.acks])
    this.acks = []
  }

  private remove (call: Call): Call {
    this.calls.delete(call)
    this.budget.give(call.input.length)
    this.link.load--
    call.lane = undefined
    return call
  }

  private sent (): Call[] {
    return this.calls.all().filter(({ id }) => id <= this.sentId)
  }

  private loseSent (why: string): void {
    for (const call of this.sent().map(call => this.remove(call))) { call.lost(why) }
    this.owesCancel = false
  }

  /** A call that may run twice need not wait for a provider in trouble. */
  private moveRepeatable (): void {
    for (const call of this.sent()) {
      if (call.lane !== this || !call.repeatable || !call.request.route.hasAlternative(call)) { continue }
      this.abandon(call, false)
      call.lost('the provider stopped answering')
    }
  }
}

const IGNORE: WireListener = { frame () {}, heard () {}, closed () {} }
