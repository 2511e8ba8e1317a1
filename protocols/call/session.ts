import { MalformedFrame } from '../channel/wire.ts'
import { encodeFailure } from '../failure.ts'
import { MAX_CONTEXT_BYTES, MiB } from '../limits.ts'
import { MAX_TRACESTATE, traceIdOf } from '../trace.ts'
import { Budget } from './budget.ts'
import { Frame, NOTIFY, count, isService, list, text } from './frames.ts'
import { IdTable } from './id-table.ts'
import { Run } from './run.ts'
import type { Callee } from './callee.ts'
import type { Wire, WireListener } from '../channel/wire.ts'
import type { Failure } from '../failure.ts'
import type { Credential } from '../membership/credential.ts'

/** Above a lane's own bounds, so that only notices, slow readers and peers that ignore them get this far. */
const MAX_RUNS = 32_768
const MAX_BYTES = 512 * MiB

const CANCELLED: Failure = { code: 'CANCELLED', message: 'the caller cancelled the call.' }
const FORGOTTEN: Failure = { code: 'OUTCOME_UNKNOWN', message: 'the connection broke, and the provider has no record of the call\'s answer. Check its effect before repeating it.' }

/**
 * The callee's end of a lane. Call ids only grow, so an id that is not above the highest seen is
 * never run, whether or not its run is still in the table. That is what makes a call run at most once.
 */
export class Session implements WireListener {
  /** Undefined while there is none, and until a new one has said what to resume. */
  wire?: Wire
  /** Sweeps since the caller was last heard. */
  quiet = 0
  private attached?: Wire
  private highest = 0
  /** Tells the caller whether this is the session that it sent its calls to, or one made after that was forgotten. */
  private readonly number: number
  private readonly runs = new IdTable<Run>()
  private readonly budget = new Budget(MAX_RUNS, MAX_BYTES)
  private readonly share: Budget

  constructor (private readonly callee: Callee, readonly key: string, public caller: Credential, readonly epoch: string, readonly lane: number) {
    this.number = callee.nextSession()
    this.share = callee.shareOf(caller.id)
  }

  get isIdle (): boolean {
    return this.attached !== undefined && this.runs.size === 0
  }

  attach (wire: Wire): void {
    this.attached?.abort()
    this.attached = wire
    this.quiet = 0
    wire.listener = this
    wire.send([Frame.OPENED, this.callee.epoch, this.number, this.highest])
  }

  /** Cancels its runs and closes its wire. */
  drop (why: Failure): void {
    this.attached?.abort()
    for (const { id } of this.runs.all()) { this.forget(id, why) }
  }

  heard (): void {
    this.quiet = 0
    this.callee.heard()
  }

  frame (header: unknown[], value: unknown, size: number): void {
    switch (header[0]) {
      case Frame.CALL: this.begin(header, value, size); break
      case Frame.ACK: for (const id of list(header[1])) { this.forget(id, CANCELLED) } break
      case Frame.CREDIT: this.runs.get(count(header[1]))?.credit(count(header[2])); break
      case Frame.CANCEL: this.forget(header[1], header[2] === true ? { code: 'TIMEOUT', message: 'the call passed its deadline.' } : CANCELLED); break
      case Frame.PING: this.wire?.send([Frame.PONG]); break
      case Frame.RESUME: this.resume(list(value).map(entry => list(entry).slice(0, 3).map(count))); break
      case Frame.CLOSE: this.callee.drop(this, { code: 'CANCELLED', message: 'the caller stopped.' }); break
      default:
    }
  }

  closed (error?: Error): void {
    this.attached = this.wire = undefined
    if (error instanceof MalformedFrame) {
      this.turnedAway('malformed frame')
      this.callee.drop(this, { code: 'CANCELLED', message: `the caller sent a ${error.message}` })
    }
  }

  turnedAway (bound: string): void {
    this.callee.events.refuse(bound, this.caller.id)
  }

  hold (bytes: number): void {
    this.budget.bytes += bytes
    this.share.bytes += bytes
    this.callee.budget.bytes += bytes
  }

  finished (run: Run): void {
    this.callee.finished(run)
    if (!run.listed) { this.release(run) }
  }

  private begin (header: unknown[], input: unknown, size: number): void {
    const [id, capability, ttl, context] = [count(header[1]), text(header[2], 512), count(header[3]), header[6] ?? undefined]
    if (context !== undefined && !(context instanceof Uint8Array && context.length <= MAX_CONTEXT_BYTES)) { throw new Error('a call\'s context is too large, or not bytes') }
    if (this.wire === undefined) { throw new Error('a call came before RESUME') }
    if (id <= this.highest) { return }
    this.highest = id
    if (this.budget.isFull(this.wire.backlog) || this.share.isFull() || (this.callee.budget.isFullFor(this.share) && !isService(capability))) {
      this.turnedAway('open runs')
      this.wire.sendCall([Frame.REFUSED, id], encodeFailure({ code: 'OVERLOADED', message: `the provider of "${capability}" holds as many calls as it can. Try again later, or add providers.` }))
      return
    }
    const at = this.callee.clock.monotonic()
    const trace = text(header[4], 64)
    const traceId = traceIdOf(trace)
    const tracestate = header[7] == null ? undefined : text(header[7], MAX_TRACESTATE)
    const isNotice = (count(header[5]) & NOTIFY) !== 0
    const run = new Run({ id, capability, traceId, traceparent: trace === traceId ? undefined : trace, tracestate, isNotice, context, at, size }, this, ttl === 0 ? Infinity : at + ttl)
    this.runs.add(run)
    this.budget.take(size)
    this.share.take(size)
    this.callee.start(run, input)
  }

  /** The caller lists the calls that it still waits for. It has acknowledged or given up every other. */
  private resume (wanted: number[][]): void {
    const wire = this.attached
    if (wire === undefined || this.wire !== undefined) { throw new Error('RESUME came twice') }
    const ids = new Set(wanted.map(([id]) => id))
    if (ids.size !== wanted.length) { throw new Error('RESUME names a call twice') }
    this.wire = wire
    if (this.callee.isLeaving) { wire.send([Frame.LEAVING]) }
    for (const [id, received, read] of wanted) {
      const run = this.runs.get(id)
      if (run === undefined) { wire.sendCall([Frame.ERROR, id], encodeFailure(FORGOTTEN)) }
      run?.replay(wire, received)
      run?.credit(read)
    }
    for (const { id } of this.runs.all()) {
      if (!ids.has(id)) { this.forget(id, CANCELLED) }
    }
  }

  private forget (id: unknown, why: Failure): void {
    const run = this.runs.get(count(id))
    if (run === undefined) { return }
    this.runs.delete(run)
    run.listed = false
    if (!run.working) { this.release(run) } else if (!run.isUnattended) { run.abort(why) }
  }

  private release (run: Run): void {
    this.budget.give(run.held)
    this.share.give(run.held)
    this.callee.released(run)
  }
}
