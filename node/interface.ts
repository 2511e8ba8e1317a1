import type { AuditOptions } from './audit/audit-log.ts'
import type { Calling, ExplainOptions } from './calling/interface.ts'
import type { ProofOptions } from './identity/proof-files.ts'
import type { CapabilityInfo, IntentExplanation, IntentSettings, MatchOptions } from './intent/interface.ts'
import type { Claim, Handler, ProvideOptions, Provided } from './providing/interface.ts'
import type { Adapter, Explanation } from './routing/interface.ts'
import type { Accepted, CapabilityMap, Name, Parsed, Received, Schema, Sent } from './schema-types.ts'
import type { Session, SessionRef } from './sessions/interface.ts'
import type { Row, Task, TaskControl } from './tasks/interface.ts'
import type { Observable, TelemetryOptions } from './telemetry/interface.ts'
import type { Topical } from './topics/interface.ts'
import type { Workflow, WorkflowDefinition } from './workflows/interface.ts'
import type { Finding } from '../protocols/diagnosis.ts'
import type { EventMap, Listener } from '../protocols/events.ts'
import type { ReachError } from '../protocols/reach-error.ts'

export type { Finding }
export type * from './calling/interface.ts'
export type * from './intent/interface.ts'
export type * from './providing/interface.ts'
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

export interface PeerInfo {
  id: string
  name: string
  path: 'direct' | 'relay'
  /** In milliseconds. */
  rtt: number
}

export interface Stats {
  /** This agent's calls that have not settled. */
  calls: number
  /** Calls to this agent that are running, waiting, or whose answer is not yet acknowledged. */
  runs: number
  /** How much each bound has turned away. */
  refusals: Record<string, number>
}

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
