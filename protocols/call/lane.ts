import { failureFromWire } from '../failure.ts'
import { KiB, MiB } from '../limits.ts'
import { pack } from '../value/codec.ts'
import { Budget } from './budget.ts'
import { Frame, HEARTBEAT_SERVICE, MAX_TTL, count } from './frames.ts'
import { chain } from './handoff.ts'
import { IdTable } from './id-table.ts'
import { Lifeline } from './lifeline.ts'
import type { Call } from './call.ts'
import type { Link, LinkParts } from './link.ts'
import type { Pulse } from './pulse.ts'
import type { Priority } from '../channel/priority.ts'
import type { Header, Wire, WireListener } from '../channel/wire.ts'
import type { Failure } from '../failure.ts'

const MAX_CALLS = 16_384
const MAX_BYTES = 256 * MiB
/** A result this large is acknowledged at once, so that its provider can let go of it. */
const ACK_AT_ONCE = 32 * KiB

/** The caller's end of one stream: the calls to one peer at one priority. It outlives any one wire. */
export class Lane implements WireListener {
  wire?: Wire = undefined
  readonly lifeline: Lifeline
  private readonly calls = new IdTable<Call>()
  private readonly budget = new Budget(MAX_CALLS, MAX_BYTES)
  private readonly pulse: Pulse
  private lastId = 0
  /** The highest id that was handed to a wire. A call above it surely did not start. */
  private sentId = 0
  /** A heartbeat's acknowledgement rides with the next one, which spares a hub half of the packets that it reads. */
  acksCanWait = false
  private acks: number[] = []

  constructor (private readonly parts: LinkParts, private readonly link: Link, readonly priority: Priority) {
    this.lifeline = new Lifeline(parts, link, this)
    this.pulse = this.lifeline.pulse
  }

  get hasCalls (): boolean {
    return this.calls.size > 0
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
    if (this.wire === undefined) { this.lifeline.redial.now() } else { this.transmit(this.wire, call) }
  }

  abandon (call: Call, timedOut: boolean): void {
    this.remove(call)
    if (call.id > this.sentId) { return }
    this.lifeline.owesCancel = true
    this.pulse.expect()
    this.wire?.send([Frame.CANCEL, call.id, timedOut])
  }

  credit (call: Call): void {
    this.wire?.send([Frame.CREDIT, call.id, call.credited])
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
      if (header[0] === Frame.PONG) { this.lifeline.ponged() }
      return
    }
    switch (header[0]) {
      case Frame.RESULT: this.answered(call, size, header[2]).deliver(value); break
      case Frame.ITEM: call.deliver(value, count(header[2])); break
      case Frame.END: this.answered(call, size, header[2]).end(); break
      case Frame.PROGRESS: call.progress(value); break
      case Frame.HANDOFF: call.handedOff(chain.parse(value)); break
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
    this.lifeline.broke(error)
  }

  /** Goes on over a new wire. The callee has seen the calls up to `highest`, and is sent the rest. */
  resume (wire: Wire, highest: number): void {
    wire.listener = this
    this.wire = wire
    this.acks = []
    this.heard()
    const resumed = this.calls.all().filter(({ id }) => id <= highest)
    wire.send([Frame.RESUME], pack(resumed.map(({ id, received, credited }) => [id, received, credited])))
    for (const call of this.calls.all()) {
      if (call.id > highest) { this.transmit(wire, call) }
    }
  }

  /** Removes the calls that may have started. */
  takeSent (): Call[] {
    return this.sent().map(call => this.remove(call))
  }

  refuseUnsent (why: Failure): void {
    for (const call of this.calls.all().filter(({ id }) => id > this.sentId)) {
      // One call's failure can settle another, through a signal that they share.
      if (call.lane === this) { this.remove(call).refused(why) }
    }
  }

  /** A call that may run twice need not wait for a provider in trouble. */
  moveRepeatable (): void {
    for (const call of this.sent()) {
      if (call.lane !== this || !call.repeatable || !call.request.route.hasAlternative(call)) { continue }
      this.abandon(call, false)
      call.lost('the provider stopped answering')
    }
  }

  flushAcks (): void {
    if (this.acks.length === 0) { return }
    this.wire?.send([Frame.ACK, this.acks])
    this.acks = []
  }

  private transmit (wire: Wire, call: Call): void {
    const { capability, traceId, span, flags, context } = call.request
    call.sentAt = this.parts.clock.monotonic()
    const left = Math.max(1, Math.ceil(call.hardDeadline - call.sentAt))
    const ttl = left > MAX_TTL ? 0 : left
    const header: Header = [Frame.CALL, call.id, capability, ttl, span?.traceparent ?? traceId, flags]
    if (span?.tracestate !== undefined) { header.push(context ?? null, span.tracestate) } else if (context !== undefined) { header.push(context) }
    this.sentId = Math.max(this.sentId, call.id)
    this.flushAcks()
    if (context !== undefined) { wire.weigh(context.length) }
    wire.sendCall(header, call.input)
  }

  private answered (call: Call, size: number, load: unknown): Call {
    call.providerLoad = typeof load === 'number' && load > 0 ? load : 0
    this.acksCanWait = this.acks.push(call.id) === 1 && call.request.capability === HEARTBEAT_SERVICE
    if (size >= ACK_AT_ONCE || this.link.isLeaving) { this.flushAcks() }
    return this.remove(call)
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
}
