import { exposition } from '../node/telemetry/exposition.ts'
import { memberMetrics } from '../node/telemetry/metrics.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { listInvites, revokeInvite, revokeMember } from './access/verbs.ts'
import { HubLife } from './hub-life.ts'
import { hubStatus } from './hub-status.ts'
import { loadPolicy } from './policy/policy-desk.ts'
import { agentReports, capabilityReports } from './reports.ts'
import { RouteInspector } from './route-inspector.ts'
import { loadRouting } from './routing-desk.ts'
import { TaskInspector } from './task-inspector.ts'
import { hubMetrics } from './telemetry/metrics.ts'
import { gatherTraffic } from './telemetry/traffic.ts'
import type { HubParts } from './hub-parts.ts'
import type { AgentReport, AuditQuery, AuditReport, CapabilityReport, Hub, HubStatus, HubTokens, InviteOptions, InviteQuery, InviteReport, RetiredHub, RetireOptions, RevokedInvite, RevokedMember, RootKeys, Routing } from './interface.ts'
import type { Policy, PolicyReview } from './policy/interface.ts'
import type { Trace, TraceList, TraceQuery, Traffic, TrafficQuery } from './telemetry/interface.ts'
import type { Alert } from '../protocols/alerts.ts'
import type { IntentExplanation, IntentQuery } from '../protocols/catalog.ts'
import type { EventMap, Listener } from '../protocols/events.ts'
import type { Invite } from '../protocols/membership/invite.ts'
import type { CachedCapability, Explanation, RouteQuery } from '../protocols/routing.ts'

/** A thin front: each verb hands over to the part that owns it. */
export class ReachHub implements Hub {
  readonly id: string
  readonly network: string
  readonly isNewNetwork: boolean
  readonly tasks: TaskInspector
  readonly tokens: HubTokens = {
    create: options => this.#running().tokens.create(options),
    list: () => this.#running().tokens.list(),
    revoke: name => this.#running().tokens.revoke(name)
  }

  readonly #parts: HubParts
  readonly #routes: RouteInspector
  readonly #life: HubLife

  constructor (parts: HubParts) {
    const { authority } = this.#parts = parts
    this.id = authority.key.id
    this.network = authority.trust.network
    this.isNewNetwork = authority.isNewNetwork
    this.#routes = new RouteInspector(parts.canvass)
    this.tasks = new TaskInspector(parts.canvass)
    this.#life = new HubLife(parts)
    // So that each verb can be passed around alone, as an agent's can.
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(ReachHub.prototype))) {
      if (typeof value === 'function' && name !== 'constructor') { Object.defineProperty(this, name, { value: value.bind(this), writable: true, configurable: true }) }
    }
  }

  get addresses (): string[] { return this.#parts.member.addresses }
  get rootKey (): RootKeys { return this.#running().authority.root }
  get url (): string { return this.#life.http?.url ?? '' }
  get token (): string { return this.#parts.tokens.owner }

  /** `invite` is for a hub that has yet to join its network. */
  async start (invite?: Invite): Promise<void> {
    return this.#life.start(this, invite)
  }

  async invite (options: InviteOptions = {}): Promise<string> {
    const { invites, service, authority } = this.#running()
    authority.checkInService()
    const invite = invites.make(options, this.#life.hubs(this.addresses))
    await service.federation.flush()
    return invite
  }

  loginLink (): string {
    this.#running()
    if (this.#life.http === undefined) { throw new ReachError('INVALID_CONFIG', 'this hub has no console: it was started with `http: false`.') }
    return this.#life.http.loginLink()
  }

  async revoke (nameOrPeerId: string, options: { tenant?: string } = {}): Promise<RevokedMember[]> {
    return revokeMember(this.#running(), nameOrPeerId, options)
  }

  async audit (query: AuditQuery = {}): Promise<AuditReport> {
    return this.#running().audit.search(query)
  }

  invites (query: InviteQuery = {}): InviteReport[] {
    return listInvites(this.#running(), query)
  }

  async revokeInvite (idOrText: string, options: { members?: boolean } = {}): Promise<RevokedInvite> {
    return revokeInvite(this.#running(), idOrText, options)
  }

  async retire (hubId: string, options: RetireOptions = {}): Promise<RetiredHub | undefined> {
    return this.#running().retirements.retire(hubId, options)
  }

  /** Not part of `Hub`, since it checks no body. Tests publish with it what no file could say. */
  async publishDocument (name: string, body: unknown): Promise<void> {
    await this.#running().press.publish(name, body)
  }

  async applyRouting (given: string | Partial<Routing>): Promise<void> {
    const routing = loadRouting(given, this.#parts.platform.storage)
    await this.#running().routing.publish(routing)
  }

  routing (): Routing {
    return this.#parts.routing.current
  }

  async applyPolicy (given: string | Policy): Promise<PolicyReview> {
    return this.#running().policy.publish(loadPolicy(given, this.#parts.platform.storage))
  }

  checkPolicy (given: string | Policy): PolicyReview {
    return this.#running().policy.review(loadPolicy(given, this.#parts.platform.storage))
  }

  policy (): Policy {
    return this.#parts.policy.current
  }

  status (): HubStatus {
    return hubStatus(this.#running(), this.#life.uptime)
  }

  agents (): AgentReport[] {
    return agentReports(this.#parts.service.directory, this.#parts.watchtower.prober)
  }

  alerts (): Alert[] {
    return this.#parts.watchtower.alerts
  }

  capabilities (): CapabilityReport[] {
    return capabilityReports(this.#parts.service.directory)
  }

  async explain (agent: string, query: RouteQuery): Promise<Explanation> {
    return this.#routes.explain(agent, query)
  }

  async explainIntent (agent: string, query: IntentQuery): Promise<IntentExplanation> {
    return this.#routes.explainIntent(agent, query)
  }

  async inspect (agent: string): Promise<CachedCapability[]> {
    return this.#routes.inspect(agent)
  }

  get isReady (): boolean {
    return this.#life.isReady
  }

  async metrics (): Promise<string> {
    const { member, events } = this.#parts
    return exposition([...hubMetrics(this.status(), this.alerts()), ...memberMetrics(member, events)])
  }

  async traffic (query: TrafficQuery = {}): Promise<Traffic> {
    return gatherTraffic(this.#running().canvass, query)
  }

  async traces (query: TraceQuery = {}): Promise<TraceList> {
    return this.#running().traces.search(query)
  }

  async trace (id: string): Promise<Trace> {
    return this.#running().traces.show(id)
  }

  on<Event extends keyof EventMap> (event: Event, listener: Listener<Event>): () => void {
    return this.#parts.events.on(event, listener)
  }

  async stop (): Promise<void> {
    return this.#life.stop()
  }

  async [Symbol.asyncDispose] (): Promise<void> {
    return this.stop()
  }

  #running (): HubParts {
    if (this.#life.isStopped) { throw new ReachError('STOPPED', 'this hub has stopped.') }
    return this.#parts
  }
}
