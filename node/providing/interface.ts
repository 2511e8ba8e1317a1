import type { Calling } from '../calling/interface.ts'
import type { BreakerOptions } from '../routing/interface.ts'
import type { CapabilityMap, InputThen, Name, Schema } from '../schema-types.ts'
import type { HandedOff, Handoff, HandoffOptions, Session } from '../sessions/interface.ts'
import type { Reliability, Transaction } from '../tasks/interface.ts'
import type { Topical } from '../topics/interface.ts'

export interface ProvideOptions<Input = Schema, Output = Schema> {
  description?: string
  examples?: readonly string[]
  input?: Input
  /** For a generator, the schema of each item. */
  output?: Output
  /** Tells callers that it yields items. Default: whether the handler is a generator function. */
  streams?: boolean
  version?: string
  /** What callers can choose providers by, with `where`. */
  attributes?: Record<string, unknown>
  /** Whether running a call twice does no harm. If so, it moves to another provider when this one fails. Default: false. */
  idempotent?: boolean
  /** In milliseconds, for callers that set none. For a stream it limits the wait for each item. Default: 5 minutes. */
  timeout?: number
  /** How hard its tasks are tried. Default: `durable`. */
  reliability?: Reliability
  /** Lets tasks have keys although its providers have several stores, each of which then keeps its own. */
  keys?: 'per-store'
  /** How many calls run at once. Default: no limit. */
  concurrency?: number
  /** How many more wait their turn before calls are refused as `OVERLOADED`. Default: 256. */
  queue?: number
  /** How many calls may start in any second, or in any `per` milliseconds. More wait in the queue. Default: no limit. */
  rate?: number | { calls: number, per: number }
  /** Its share of the calls, beside other providers'. Default: 1. */
  weight?: number
  /** Runs at each probe. It fails by throwing, by returning false, or by taking over 3 s. After 3 failures in a row, callers prefer other providers. */
  health?(): unknown
  /** False keeps callers calling, however often it fails. */
  breaker?: BreakerOptions | false
}

export interface Provided {
  withdraw(): Promise<void>
}

/** Names that an agent keeps for providers of its own kind, even while it does not provide them. */
export interface Claim {
  /**
   * Claims all of the names, or none of those that are new. Claims that share one of their 1 to 8 `marks` are of one kind. Rejects with
   * `INVALID_CONFIG`, and the names in `details.taken`, if another kind has one. Those who provide with no claim bear the mark `unclaimed`.
   */
  add(names: string[], marks: string[]): Promise<void>
  remove(names: string[]): Promise<void>
}

/** Proven by the caller's key and credential, never claimed. */
export interface CallerInfo {
  id: string
  name: string
  tenant: string
  roles: string[]
}

/** A handler's second argument. Its verbs inherit the trace and session; all but `notify`, `submit` and `publish`, the deadline and cancellation too. */
export interface Context<Map = CapabilityMap> extends Calling<Map>, Topical {
  readonly caller: CallerInfo
  /** Aborts when the caller cancels, the deadline passes, or the agent stops. */
  readonly signal: AbortSignal
  /** Milliseconds until the deadline. Infinity if there is none. */
  readonly timeLeft: number
  readonly traceId: string
  /** The W3C `traceparent` of this handler's span, for requests that it makes outside the network. */
  readonly traceparent: string
  /** The `tracestate` to send with it, if the trace has one. */
  readonly tracestate: string | undefined
  /** Undefined if the call has none. */
  readonly session: Session | undefined
  readonly metadata: Record<string, unknown>
  /** Reaches the caller's `onProgress`, or a task's events. */
  progress(value: unknown): void
  /** Return this to pass the call or task on. Its caller gets the next agent's result, items or error. */
  handoff<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], HandoffOptions>): Handoff
  /** Set if this call was handed here by another agent. */
  readonly handedOff: HandedOff | undefined
  /** For a task: its id, and its idempotency key if it has one. Both stay the same from one attempt to the next. */
  readonly taskId: string | undefined
  readonly key: string | undefined
  /** Counts a task's attempts from 1. Always 1 for a call. */
  readonly attempt: number
  /** SQL for this agent's store, which is committed together with the handler's result, or not at all. */
  transaction<Result>(work: (tx: Transaction) => Result): Promise<Awaited<Result>>
}

export type Handler<Input = unknown, Output = unknown, Map = CapabilityMap> =
  (input: Input, ctx: Context<Map>) => Output | AsyncIterable<Output> | Generator<Output> | Promise<Output | AsyncIterable<Output>>
