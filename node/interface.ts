import type { AuditOptions } from './audit/audit-log.ts'
import type { ProofOptions } from './identity/proof-files.ts'
import type { CapabilityInfo, IntentExplanation, IntentRoute, IntentSettings, Match, MatchOptions, VerdictOptions } from './intent/interface.ts'
import type { Adapter, BreakerOptions, Explanation, FanoutOutcome, Measures, ProviderRef } from './routing/interface.ts'
import type { Accepted, CapabilityMap, Parsed, Received, Schema, Sent } from './schema-types.ts'
import type { HandedOff, Handoff, HandoffOptions, Hop, Session, SessionRef } from './sessions/interface.ts'
import type { Reliability, Row, SubmitOptions, Task, TaskControl, Transaction } from './tasks/interface.ts'
import type { Observable, TelemetryOptions } from './telemetry/interface.ts'
import type { Topical } from './topics/interface.ts'
import type { Workflow, WorkflowDefinition } from './workflows/interface.ts'
import type { Priority } from '../protocols/channel/priority.ts'
import type { Finding } from '../protocols/diagnosis.ts'
import type { EventMap, Listener } from '../protocols/events.ts'
import type { ReachError } from '../protocols/reach-error.ts'

export type { Finding }
export type * from './intent/interface.ts'
export type * from './routing/interface.ts'
export type * from './sessions/interface.ts'

export type * from './telemetry/interface.ts'
export type * from './topics/interface.ts'
export type * from './workflows/interface.ts'

export interface AgentOptions extends TelemetryOptions, IntentSettings, ProofOptions {
  /** Replicas share a name, each with its own id. */
  name: string
  /** Default: `REACH_INVITE`. Not needed after the first start, nor beside a hub under the same `REACH_HOME`. */
  invite?: string
  /** TCP multiaddrs. Default: any free port, on loopback alone if the hub is there, else on every interface. */
  listen?: string | string[]
  /** Where others should dial, if that is not where the agent listens. */
  announce?: string | string[]
  /** Default: a folder under `REACH_HOME`. False keeps everything in memory, so each start is a new member. */
  dataDir?: string | false
  /** A PostgreSQL URL, for tasks that the replicas of this agent share. Default: SQLite, in the `dataDir`. */
  store?: string
  /** Other tenants that may call this agent. `*` is all. Default: none. */
  allowedTenants?: string[]
  /** The log of who called it, in its data folder. False keeps none. */
  audit?: AuditOptions | false
  /** Translations for providers that name or measure things differently: a list, or the path of a YAML file. */
  adapters?: Adapter[] | string
  /** A file for `reach replay`, of what this agent receives and calls, with sensitive fields masked. It keeps the newest `maxBytes`: 64 MiB by default. */
  record?: string | { file: string, maxBytes?: number }
}

export interface FindOptions {
  /** A provider's name or peer id. */
  to?: string
  /** Default: this agent's own. */
  tenant?: string
  /** Attributes that a provider must have, or a CEL expression over its attributes and metrics. */
  where?: Record<string, unknown> | string
  /** A semver range that the provider's version must be in. */
  version?: string
}

export interface ExplainOptions extends FindOptions {
  session?: string | SessionRef
}

export interface TraceOptions {
  /** A W3C `traceparent`, whose trace this joins. A malformed one is ignored, as that standard asks. Default: the handler's span, or OpenTelemetry's active one. */
  traceparent?: string
  /** Told its trace id, before anything is sent. */
  onTrace?(traceId: string): void
}

export interface CallOptions extends FindOptions, TraceOptions {
  /** In milliseconds. Default: the capability's, else 5 minutes; none for a stream. */
  timeout?: number
  signal?: AbortSignal
  /** Calls that share one go to one provider. Handlers share its state, as `ctx.session`, and their calls inherit it. */
  session?: string | SessionRef
  /** Default: `normal`. */
  priority?: Priority
  /** Given to the handler. Up to 16 KiB. */
  metadata?: Record<string, unknown>
  onProgress?(value: unknown): void
  /** Told of each provider that the call is sent to. The last is the one that answered. */
  onProvider?(provider: ProviderRef): void
  /** Told each time that the call is handed off, of all who have had it. The last is the one that has it now. */
  onHandoff?(chain: Hop[]): void
}

/** `timeout` is for each provider. */
export interface FanoutOptions extends Omit<CallOptions, 'onProvider' | 'onHandoff'> {
  /** How many providers are called at once. Default: 64. */
  concurrency?: number
  /** Stop after this many successes, and cancel the rest. Default: no limit. */
  first?: number
}

/** `timeout` covers the match and the call. */
export interface AskOptions extends CallOptions, VerdictOptions {
  /** Told where the intent goes, before the call. */
  onRoute?(route: IntentRoute): void
}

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

export interface ProviderInfo extends Pick<ProvideOptions<object, object>, 'description' | 'examples' | 'input' | 'output' | 'streams' | 'version' | 'idempotent' | 'timeout' | 'concurrency' | 'reliability' | 'keys'>, Measures {
  id: string
  name: string
  tenant: string
  attributes: Record<string, unknown>
}

export interface PeerInfo {
  id: string
  name: string
  path: 'direct' | 'relay'
  /** In milliseconds. */
  rtt: number
}

/** Proven by the caller's key and credential, never claimed. */
export interface CallerInfo {
  id: string
  name: string
  tenant: string
  roles: string[]
}

export interface Stats {
  /** This agent's calls that have not settled. */
  calls: number
  /** Calls to this agent that are running, waiting, or whose answer is not yet acknowledged. */
  runs: number
  /** How much each bound has turned away. */
  refusals: Record<string, number>
}

type Name<Map> = keyof Map & string

/** The input may be left out only where the capability takes `undefined`. */
type InputThen<Entry, Options> = undefined extends Sent<Entry, 'input'> ? [input?: Sent<Entry, 'input'>, options?: Options] : [input: Sent<Entry, 'input'>, options?: Options]

export interface Calling<Map = CapabilityMap> {
  /** Resolves to the handler's result; for a generator, to its items as an array. */
  call<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], CallOptions>): Promise<Received<Map[N], 'output'>>
  /** What the handler yields. A plain handler yields once. Leaving the loop cancels it. */
  stream<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], CallOptions>): AsyncIterableIterator<Received<Map[N], 'output'>>
  /** Fire and forget. The promise, which is safe to ignore, says whether a provider accepted it. */
  notify<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], CallOptions>): Promise<void>
  /** Calls every provider, and yields each outcome as it arrives. Leaving the loop cancels the rest. */
  fanout<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], FanoutOptions>): AsyncIterableIterator<FanoutOutcome<Received<Map[N], 'output'>>>
  /** The capabilities that a tag or a sentence may mean: up to ten, best first, low confidences included. */
  match(text: string, options?: MatchOptions): Promise<Match[]>
  /** Calls the best match, if its confidence is 0.7 or more. */
  ask<Output = unknown>(text: string, input?: unknown, options?: AskOptions): Promise<Output>
  /** A durable task. Resolves once it is on this agent's disk. */
  submit<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], SubmitOptions>): Promise<Task<Received<Map[N], 'output'>>>
  /** The providers that this agent may call now. */
  find(capability: Name<Map>, options?: FindOptions): Promise<ProviderInfo[]>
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

export interface Agent<Map = CapabilityMap> extends Calling<Map>, Topical, Observable, AsyncDisposable {
  /** Its peer id. */
  readonly id: string
  readonly name: string
  readonly tenant: string
  /** Its HTTP side. Empty unless it was given `http`. */
  readonly url: string
  /** Resolves once others can find it. */
  provide<N extends Name<Map>>(name: N, handler: Handler<Received<Map[N], 'input'>, Sent<Map[N], 'output'>, Map>): Promise<Provided>
  provide<N extends Name<Map>, const Input extends Schema | undefined = undefined, const Output extends Schema | undefined = undefined>(
    name: N,
    options: ProvideOptions<Input, Output>,
    handler: NoInfer<Handler<Input extends undefined ? Received<Map[N], 'input'> : Parsed<Input>, Output extends undefined ? Sent<Map[N], 'output'> : Accepted<Output>, Map>>
  ): Promise<Provided>
  withdraw(name: Name<Map>): Promise<void>
  /** For names that another program chose. `onLost` is told when one must be given up to an older claim, as after a partition. */
  claim(onLost: (error: ReachError) => void): Claim
  /** Rates a result from 1 to 5. `provider` is a name, a peer id, or what `onProvider`, `find` or `fanout` gave. Resolves once a hub has it. */
  rate(capability: Name<Map>, provider: string | { id: string }, score: number): Promise<void>
  /** Where the next call would go, and why each provider is kept or dropped. It runs no handler. */
  explain(capability: Name<Map>, options?: ExplainOptions): Promise<Explanation>
  /** What this agent may call now, by name. It asks the hub. From then on, the `catalog` event tells of each change. */
  capabilities(options?: MatchOptions): Promise<CapabilityInfo[]>
  /** What `ask` would do with a text. It calls nothing. */
  explainIntent(text: string, options?: MatchOptions): Promise<IntentExplanation>
  /** Keeps a text that proved to mean this capability as an example of it, in this agent's memory. */
  confirm(text: string, capability: Name<Map>, options?: Pick<MatchOptions, 'tenant'>): Promise<void>
  /** An id names this agent's own session, or else one that it has lately served, or else a new one. Default: a new one, with a random id. */
  session(id?: string | SessionRef): Session
  /** Finds a task that this agent submitted, also after a restart. */
  task<Output = unknown>(id: string): Promise<Task<Output>>
  readonly tasks: TaskControl
  /** Checks a workflow: an object, the path of a YAML file, or YAML text of more than one line. It runs nothing. */
  workflow<Output = unknown>(definition: WorkflowDefinition | string): Promise<Workflow<Output>>
  /** Runs one statement on the store now, such as to create or read the tables that `ctx.transaction` writes. */
  sql<Found = Row>(text: string, values?: readonly unknown[]): Promise<Found[]>
  /** The agents that this one is connected to. */
  peers(): PeerInfo[]
  /** What `reach doctor` reports: on this agent, or on another of its tenant, by name or peer id, and the path to it. */
  diagnose(agent?: string): Promise<Finding[]>
  /** Returns a function that stops listening. */
  on<Event extends keyof EventMap>(event: Event, listener: Listener<Event>): () => void
  stats(): Stats
  /** Withdraws, waits for running work to finish or time out, or for `grace` milliseconds, and leaves no timer or socket. */
  stop(options?: { grace?: number }): Promise<void>
}
