import type { AuditQuery, AuditReport, HubTokens, InviteQuery, InviteReport, IssuerOptions } from './access/interface.ts'
import type { ProbeReport } from './alerts/prober.ts'
import type { RetiredHub, RetireOptions, RootKeys } from './keys-interface.ts'
import type { HubPolicy, Policy } from './policy/interface.ts'
import type { AgentReport, CapabilityReport, HubStatus } from './status-interface.ts'
import type { HubTelemetry } from './telemetry/interface.ts'
import type { AuditOptions } from '../node/audit/audit-log.ts'
import type { HttpAccess } from '../node/http/settings.ts'
import type { Adapter, Observable, TelemetryOptions } from '../node/interface.ts'
import type { TaskDetail, TaskQuery, TaskSummary } from '../node/tasks/interface.ts'
import type { Alert } from '../protocols/alerts.ts'
import type { IntentExplanation, IntentQuery } from '../protocols/catalog.ts'
import type { EventMap, Listener } from '../protocols/events.ts'
import type { CachedCapability, Explanation, RouteQuery } from '../protocols/routing.ts'

export type { Alert, ProbeReport }
export type * from './access/interface.ts'
export type * from './relay/interface.ts'
export type * from './status-interface.ts'
export type * from './telemetry/interface.ts'
export type * from './keys-interface.ts'
export type { Trial } from './trials/terms.ts'

export interface HubOptions extends Pick<TelemetryOptions, 'logger'> {
  /** TCP multiaddrs, with `/ws` after those for WebSockets. Default: port 8500 on every interface. Port 0 takes a free one, and the same again after a restart if it can. */
  listen?: string | string[]
  /** Where members should dial, if that is not where the hub listens. It takes DNS names. */
  announce?: string | string[]
  /** The admin API and health checks. Default: port 8501 on loopback. */
  http?: { port?: number, host?: string } & HttpAccess | false
  /** Default: `hub` under `REACH_HOME`. False keeps everything in memory, so the network ends with the hub. */
  dataDir?: string | false
  /** From `hub.invite({ hub: true })`: joins that network as one more hub. It is not needed after the first start. */
  invite?: string
  /** The bytes a second that each member may send through it as a relay. Default: 100 MB. */
  relayRate?: number
  /** A URL to which each alert is posted, and again when it clears. */
  webhook?: string
  /** The network's routing file: a path, or the parsed object. It is applied on the first start, and on any start after it was edited. */
  routing?: string | Partial<Routing>
  /** The network's policy: a path, or the parsed object. It is applied as `routing` is. */
  policy?: string | Policy
  /** The organisation's own issuers of JWTs and certificates, by name: a path, or the parsed object. Give every hub the same. */
  issuers?: string | Record<string, IssuerOptions>
  /** The log of who changed what, in its data folder. False keeps none. */
  audit?: AuditOptions | false
}

/** What holds for every caller in the network. */
export interface Routing {
  /** Other names for `ask` and `match`, each with the capability that it stands for. */
  aliases: Record<string, string>
  /** Groups of words or phrases that mean the same. */
  synonyms: string[][]
  /** In CEL alone. */
  adapters: Adapter[]
  /** The only names that may be provided, where `*` stands for any text. Default: any. */
  vocabulary?: string[]
}

export interface InviteOptions {
  /** The name that it admits, where `*` stands for any text. An exact name is reserved from then on. Default: any. */
  name?: string
  /** Default: `default`. */
  tenant?: string
  roles?: string[]
  /** False admits a caller only. Default: true. */
  provide?: boolean
  /** True admits a relay, for `createRelay`. */
  relay?: boolean
  /** How many keys it admits. Only this hub redeems an invite that has a limit. Default: any number. */
  uses?: number
  /** In milliseconds. Default: 7 days, or with `issuer` never. */
  ttl?: number | 'never'
  /** One of the hub's `issuers`. The invite is then no secret: it admits only those who bring a token or a certificate from there. */
  issuer?: string
  /** Only this subject of the issuer, even if it was revoked before. */
  subject?: string
  /** Admits a hub, which may do all that this one does. This hub must hold the root key until the invite is redeemed. */
  hub?: boolean
}

export interface RevokedMember {
  id: string
  name: string
  tenant: string
}

export interface RevokedInvite extends InviteReport {
  /** Those that were revoked with it. */
  members: RevokedMember[]
}

/** The agent that holds a task. */
export interface TaskPlace {
  agent: { id: string, name: string, tenant: string }
}

/** Asks the agents that are online, or those that `agent` names, about their tasks. */
export interface HubTasks {
  /** `silent` are the agents that did not answer. */
  list(query?: TaskQuery & { agent?: string }): Promise<{ tasks: Array<TaskSummary & TaskPlace>, silent: Array<TaskPlace['agent']> }>
  show(id: string, options?: { agent?: string }): Promise<TaskDetail & TaskPlace>
  retry(id: string, options?: { agent?: string, move?: boolean }): Promise<TaskSummary & TaskPlace>
  cancel(id: string, options?: { agent?: string }): Promise<TaskSummary & TaskPlace>
}

export interface Hub extends HubPolicy, HubTelemetry, Observable, AsyncDisposable {
  /** Its peer id. */
  readonly id: string
  /** The fingerprint of the network's root key. */
  readonly network: string
  /** Whether this start made the network. */
  readonly isNewNetwork: boolean
  /** Where members dial. */
  readonly addresses: string[]
  /** Its HTTP side. Empty with `http: false`. */
  readonly url: string
  /** Its own token for its HTTP side, which has every scope. */
  readonly token: string
  readonly tokens: HubTokens
  /** A link that logs in to the console, with every right. It works once, within an hour. */
  loginLink(): string
  /** Whoever holds the text can join, so treat it as a secret. */
  invite(options?: InviteOptions): Promise<string>
  /** What the invites of every hub allow, oldest first. */
  invites(query?: InviteQuery): InviteReport[]
  /** From now on it admits nobody, at any hub. Those that it admitted stay, unless `members` is true. */
  revokeInvite(idOrText: string, options?: { members?: boolean }): Promise<RevokedInvite>
  /** Searches the audit logs of the hubs, and of the agents that are online. */
  audit(query?: AuditQuery): Promise<AuditReport>
  /** Revokes a peer id, or every replica with a name, and closes their invites to new keys. */
  revoke(nameOrPeerId: string, options?: { tenant?: string }): Promise<RevokedMember[]>
  /** Takes another hub out of the network for good, with the root key. Its members carry on. Undefined if it was retired already. */
  retire(hubId: string, options?: RetireOptions): Promise<RetiredHub | undefined>
  readonly rootKey: RootKeys
  /** Replaces the network's routing file, from a path or the parsed object. Resolves once the members that the hub can reach have it. */
  applyRouting(routing: string | Partial<Routing>): Promise<void>
  routing(): Routing
  status(): HubStatus
  agents(): AgentReport[]
  capabilities(): CapabilityReport[]
  /** The whole network's alerts that stand, then those that have lately `cleared`, each newest first. */
  alerts(): Alert[]
  /** Asks a live agent, by name or peer id, where its next such call would go, and why. */
  explain(agent: string, query: RouteQuery): Promise<Explanation>
  /** Asks a live agent what its `ask` would do with a text. */
  explainIntent(agent: string, query: IntentQuery): Promise<IntentExplanation>
  /** Asks a live agent for its cache of providers, with what it has measured and its breakers. */
  inspect(agent: string): Promise<CachedCapability[]>
  readonly tasks: HubTasks
  /** Returns a function that stops listening. */
  on<Event extends keyof EventMap>(event: Event, listener: Listener<Event>): () => void
  stop(): Promise<void>
}
