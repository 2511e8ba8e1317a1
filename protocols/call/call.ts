import { CALL_TIMEOUT } from '../limits.ts'
import { ReachError, messageOf } from '../reach-error.ts'
import { isService } from './frames.ts'
import type { Expiring } from './deadlines.ts'
import type { Hop } from './handoff.ts'
import type { Lane } from './lane.ts'
import type { Priority } from '../channel/priority.ts'
import type { Failure } from '../failure.ts'
import type { OpenSpan } from '../trace.ts'

/** Decides where a call goes. It must, sooner or later, send the call or fail it. */
export interface Route {
  start(call: Call): void
  /** The call is off its provider, and may safely go to another. */
  move(call: Call, why: Failure): void
  /** Whether another provider is ready now. */
  hasAlternative(call: Call): boolean
  /** The provider answered with an error. True if the route has taken the call back, and will send or fail it. */
  retry?(call: Call, why: Failure): boolean
  /** The call has settled, however and wherever. */
  ended?(call: Call, error?: ReachError): void
}

export interface CallRequest {
  capability: string
  input: Uint8Array
  route: Route
  priority: Priority
  traceId: string
  /** None if it starts a trace that is not sampled. */
  span?: OpenSpan
  flags: number
  /** The encoded session and metadata. */
  context?: Uint8Array
  timeout?: number
  /** The deadline of the call that this one is nested in. */
  notAfter?: number
  signal?: AbortSignal
  /** The signal of the call that this one is nested in. */
  parentSignal?: AbortSignal
  onProgress?(value: unknown): void
  /** Told which provider the call is sent to, each time that it is. */
  onProvider?(provider: { id: string, name: string }): void
  onHandoff?(chain: Hop[]): void
  /** Tells a stream that its one item is a plain handler's result. */
  onWhole?(): void
}

/** What the caller knows of the provider that a call is sent to. */
export interface Target {
  id: string
  name: string
  idempotent?: boolean
  timeout?: number
}

export interface CallOwner {
  now(): number
  moved(call: Call, why: Failure): void
  ended(call: Call, error?: ReachError): void
}

/** One call, at its caller. It settles exactly once, whatever reaches it. */
export abstract class Call implements Expiring {
  deadline = Infinity
  previous?: Expiring = undefined
  next?: Expiring = undefined
  /** The deadline that travels with the call. A stream has none unless it is given one. */
  hardDeadline = Infinity
  number = 0
  startedAt = 0
  target?: Target = undefined
  lane?: Lane = undefined
  /** Its id on the lane. */
  id = 0
  /** Items that have arrived, and those that the provider has been told were read. */
  received = 0
  credited = 0
  settled = false
  /** What its provider is sent: the request's input, unless an adapter has changed it. */
  input: Uint8Array
  /** An adapter, for the result and for each item. */
  convert?: (value: unknown) => unknown = undefined
  sentAt = 0
  /** The other calls that the provider had for this capability, by its last reply. */
  providerLoad = 0

  constructor (readonly request: CallRequest, protected readonly owner: CallOwner) {
    this.input = request.input
  }

  /** Whether it can run again elsewhere with no harm and no item repeated. */
  get repeatable (): boolean {
    return this.target?.idempotent === true && this.received === 0
  }

  get description (): string {
    const { capability } = this.request
    return this.target === undefined ? `"${capability}"` : `"${capability}" on "${this.target.name}"`
  }

  /** Sets the deadlines from what is known so far. */
  schedule (): void {
    const { timeout, notAfter = Infinity } = this.request
    this.deadline = this.hardDeadline = Math.min(notAfter, this.startedAt + (timeout ?? this.target?.timeout ?? CALL_TIMEOUT))
  }

  abstract result (value: unknown): void
  abstract item (value: unknown, size: number): void
  abstract end (): void
  protected abstract reject (error: ReachError): void

  /** The provider's result, or with a `size` one of its items. */
  deliver (sent: unknown, size?: number): void {
    let value = sent
    try {
      if (this.convert !== undefined) { value = this.convert(sent) }
    } catch (cause) {
      this.fail({ code: 'INVALID_OUTPUT', message: `${this.description} ran, but its result does not fit the adapter: ${messageOf(cause)}`, cause })
      return
    }
    if (size === undefined) { this.result(value) } else { this.item(value, size) }
  }

  /** The provider's error. */
  threw (why: Failure): void {
    if (this.request.route.retry?.(this, why) !== true) { this.fail(why) }
  }

  progress (value: unknown): void {
    this.tell('onProgress', this.request.onProgress, value)
  }

  handedOff (chain: Hop[]): void {
    this.tell('onHandoff', this.request.onHandoff, chain)
  }

  /** Returns whether the call still stands. */
  announce ({ id, name }: Target): boolean {
    try {
      this.request.onProvider?.({ id, name })
    } catch (cause) {
      this.fail({ code: 'CANCELLED', message: `the call to ${this.description} was cancelled, because its onProvider threw.`, cause })
    }
    return !this.settled
  }

  /** It surely did not start. */
  refused (why: Failure): void {
    this.owner.moved(this, why)
    this.request.route.move(this, why)
  }

  /** It may have started, and its provider will not say. */
  lost (why: string): void {
    if (this.repeatable) {
      this.refused({ code: 'UNREACHABLE', message: `the call to ${this.description} was cut off: ${why}.` })
    } else {
      this.fail({ code: 'OUTCOME_UNKNOWN', message: `the call to ${this.description} may or may not have run: ${why}. Check its effect before repeating it, or declare the capability idempotent.` })
    }
  }

  expire (): void {
    const ms = Math.round(this.deadline - this.startedAt)
    const message = isService(this.request.capability)
      ? `${this.target?.name ?? 'the peer'} gave no answer to ${this.request.capability} within ${ms} ms. It may be frozen, overloaded or cut off.`
      : `the call to ${this.description} got no answer within ${ms} ms, and was cancelled. It may have run. Give it a longer timeout if it needs one.`
    this.fail({ code: 'TIMEOUT', message })
  }

  cancel (cause?: unknown): void {
    const timedOut = cause instanceof ReachError && cause.code === 'TIMEOUT'
    this.fail(timedOut
      ? { code: 'TIMEOUT', message: `the call to ${this.description} was cancelled, because the call that made it timed out.`, cause }
      : { code: 'CANCELLED', message: `the call to ${this.description} was cancelled.`, cause })
  }

  fail ({ code, message, retryable, details, cause }: Failure): void {
    if (this.settled) { return }
    const { capability, traceId } = this.request
    const provider = this.target === undefined ? {} : { provider: { id: this.target.id, name: this.target.name } }
    const error = new ReachError(code, message, { retryable, cause, details: { ...details, ...provider, capability, traceId } })
    this.lane?.abandon(this, code === 'TIMEOUT')
    this.settle(error)
    this.reject(error)
  }

  private tell<News> (option: string, listener: ((news: News) => unknown) | undefined, news: News): void {
    const threw = (cause: unknown): void => { this.fail({ code: 'CANCELLED', message: `the call to ${this.description} was cancelled, because its ${option} threw.`, cause }) }
    try {
      const heard = listener?.(news)
      if (heard instanceof Promise) { heard.catch(threw) }
    } catch (cause) {
      threw(cause)
    }
  }

  protected settle (error?: ReachError): void {
    this.settled = true
    this.request.route.ended?.(this, error)
    this.owner.ended(this, error)
  }
}
