import { encodeFailure, toFailure, toReachError } from '../failure.ts'
import { MiB } from '../limits.ts'
import { sharedController } from '../shared-controller.ts'
import { NIL, OUTPUT, encode, pack } from '../value/codec.ts'
import { Frame } from './frames.ts'
import { UnreadItems } from './unread-items.ts'
import type { Expiring } from './deadlines.ts'
import type { Hop } from './handoff.ts'
import type { Session } from './session.ts'
import type { Wire } from '../channel/wire.ts'
import type { Failure } from '../failure.ts'
import type { Credential } from '../membership/credential.ts'
import type { ErrorCode } from '../reach-error.ts'
import type { OpenSpan } from '../trace.ts'

const PROGRESS = { ...OUTPUT, name: 'progress' }
/** Progress is news, not data: behind this much, it is dropped. */
const PROGRESS_BACKLOG = MiB

export interface Arrival {
  id: number
  capability: string
  traceId: string
  /** None if it starts a trace that is not sampled. */
  traceparent?: string
  tracestate?: string
  isNotice: boolean
  /** The encoded session and metadata. */
  context?: Uint8Array
  /** When it arrived, on the monotonic clock. */
  at: number
  size: number
}

/** One call, at its provider. It keeps what it has said until the caller acknowledges it. */
export class Run implements Expiring {
  previous?: Expiring = undefined
  next?: Expiring = undefined
  readonly id: number
  readonly caller: Credential
  /** Bytes that it holds against the callee's budget. */
  held: number
  /** Whether the session's table has it. */
  listed = true
  /** False once it has finished, or was cancelled. */
  working = true
  /** True while it waits its turn, so its handler surely has not started. */
  queued = false
  /** Counts the calls that its capability is running or has queued, this one among them. */
  crowd?: { readonly load: number, gaveUp(): void } = undefined
  /** The name of the policy's rule that let it in or refused it. Undefined in a tenant that has no rules. */
  rule?: string = undefined
  /** Called once, when `working` ends. */
  onDone?: (error?: ErrorCode) => void = undefined
  /** Told too. One serves every run, so that being counted costs no closure. */
  watcher?: { ended(run: Run, failure?: Failure): void } = undefined
  span?: OpenSpan = undefined
  /** Kept while it works, so that its secrets can be masked in an error, and a new policy can judge it again. */
  input: unknown = undefined
  private lastKind = -1
  private lastValue: Uint8Array = NIL
  private items?: UnreadItems = undefined
  private chain?: Uint8Array = undefined
  private controller?: AbortController = undefined
  private abortedBy?: Failure = undefined

  constructor (readonly arrival: Arrival, readonly session: Session, public deadline: number) {
    this.id = arrival.id
    this.held = arrival.size
    this.caller = session.caller
  }

  /** Unique at this provider, unless the call ran twice. */
  get name (): string {
    return `${this.session.epoch}.${this.session.lane}.${this.id}`
  }

  /** Only a handler that reads the signal pays for one. */
  get signal (): AbortSignal {
    if (this.controller === undefined) {
      this.controller = sharedController()
      if (this.abortedBy !== undefined) { this.controller.abort(toReachError(this.abortedBy)) }
    }
    return this.controller.signal
  }

  /** Tells the sender of a notice that it will run. From here on it runs unattended. */
  accept (): void {
    if (this.arrival.isNotice) { this.say(Frame.RESULT, NIL) }
  }

  /** The handler did not start, so the caller may go elsewhere. */
  refuse (failure: Failure): void {
    if (this.working) { this.conclude(Frame.REFUSED, encodeFailure(failure), failure) }
  }

  fail (failure: Failure): void {
    if (this.working) { this.conclude(Frame.ERROR, encodeFailure(failure), failure) }
  }

  finish (value: unknown): void {
    const bytes = this.encodeOutput(value)
    if (bytes !== undefined) { this.conclude(Frame.RESULT, bytes) }
  }

  /** Sends one of a generator's items. A promise means that the caller must read some before the next. */
  yield (value: unknown): Promise<void> | undefined {
    const bytes = this.encodeOutput(value)
    if (bytes === undefined) { return undefined }
    // Nothing slows a generator that nobody reads, so it must let timers run.
    if (this.arrival.isNotice) { return new Promise(resolve => { setImmediate(resolve) }) }
    const items = this.items ??= new UnreadItems()
    items.add(bytes)
    this.hold(bytes.length)
    this.session.wire?.send([Frame.ITEM, this.id, bytes.length], bytes)
    return items.hasRoom || !this.working ? undefined : new Promise(resolve => { items.wake = resolve })
  }

  end (): void {
    if (this.working) { this.conclude(Frame.END, NIL) }
  }

  progress (value: unknown): void {
    const bytes = encode(value, PROGRESS)
    if (!this.working || this.arrival.isNotice) { return }
    const { wire } = this.session
    if (wire !== undefined && wire.backlog < PROGRESS_BACKLOG) { wire.send([Frame.PROGRESS, this.id], bytes) } else { this.session.turnedAway('progress') }
  }

  /** Tells the caller who has the call now. Unlike progress, it is said again after a break. */
  handedOff (chain: Hop[]): void {
    if (this.working && !this.arrival.isNotice) {
      this.chain = pack(chain)
      this.session.wire?.send([Frame.HANDOFF, this.id], this.chain)
    }
  }

  credit (read: number): void {
    if (this.items !== undefined) { this.hold(-this.items.credit(read)) }
  }

  /** Says again, on a new wire, all that came after the `received` items that the caller has. */
  replay (wire: Wire, received: number): void {
    if (this.chain !== undefined) { wire.send([Frame.HANDOFF, this.id], this.chain) }
    for (const bytes of this.items?.after(received) ?? []) {
      wire.send([Frame.ITEM, this.id, bytes.length], bytes)
    }
    if (this.lastKind !== -1) { wire.sendCall([this.lastKind, this.id], this.lastValue) }
  }

  /** Whether it was answered, and runs on with nobody waiting. */
  get isUnattended (): boolean {
    return this.working && this.lastKind !== -1
  }

  expire (): void {
    this.abort({ code: 'TIMEOUT', message: `the call to "${this.arrival.capability}" passed its deadline, and was cancelled. It may have run.` })
  }

  abort (why: Failure): void {
    if (!this.working) { return }
    this.abortedBy = why
    if (!this.queued) { this.crowd?.gaveUp() }
    this.fail(why)
    this.controller?.abort(toReachError(why))
  }

  private encodeOutput (value: unknown): Uint8Array | undefined {
    if (!this.working) { return undefined }
    if (this.arrival.isNotice) { return NIL }
    try {
      return encode(value, OUTPUT)
    } catch (err) {
      const failure = toFailure(err, 'INVALID_OUTPUT')
      this.abort({ code: failure.code, message: `"${this.arrival.capability}" ran, but its ${failure.message}` })
      return undefined
    }
  }

  private conclude (kind: number, value: Uint8Array, failure?: Failure): void {
    this.say(kind, value)
    this.working = false
    this.items?.wake?.()
    this.onDone?.(failure?.code)
    this.watcher?.ended(this, failure)
    this.session.finished(this)
  }

  private say (kind: number, value: Uint8Array): void {
    if (this.lastKind !== -1 || !this.listed) { return }
    this.lastKind = kind
    this.lastValue = value
    this.hold(value.length)
    const others = this.crowd === undefined ? 0 : this.crowd.load - 1
    this.session.wire?.sendCall(others > 0 ? [kind, this.id, others] : [kind, this.id], value)
  }

  private hold (bytes: number): void {
    this.held += bytes
    this.session.hold(bytes)
  }
}
