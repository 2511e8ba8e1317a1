import { DhtServers } from '../node/discovery/dht-servers.ts'
import { memberMetrics } from '../node/telemetry/metrics.ts'
import { MAX_ADDRESSES } from '../protocols/address.ts'
import { every } from '../protocols/clock.ts'
import { DHT_DOCUMENT, dhtServers } from '../protocols/hubs.ts'
import { DAY } from '../protocols/limits.ts'
import { ENROLMENT } from '../protocols/membership/enrolment.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { enrol } from './access/enrolment.ts'
import { listInvites, revokeInvite, revokeMember } from './access/verbs.ts'
import { joinNetwork } from './certification.ts'
import { SWEEP } from './directory.ts'
import { LocalNotice } from './local-notice.ts'
import { loadPolicy } from './policy/policy-desk.ts'
import { agentReports, capabilityReports, relayReports } from './reports.ts'
import { RouteInspector } from './route-inspector.ts'
import { loadRouting } from './routing-desk.ts'
import { TaskInspector } from './task-inspector.ts'
import { hubMetrics } from './telemetry/metrics.ts'
import { gatherTraffic } from './telemetry/traffic.ts'
import type { Actor } from './access/actor.ts'
import type { HubAudit } from './access/audit.ts'
import type { Issuers } from './access/issuers.ts'
import type { Tokens } from './access/tokens.ts'
import type { Watchtower } from './alerts/watchtower.ts'
import type { Authority } from './authority.ts'
import type { Canvass } from './canvass.ts'
import type { DirectoryService } from './directory-service.ts'
import type { HubSide } from './http/serve.ts'
import type { AgentReport, AuditQuery, AuditReport, CapabilityReport, Hub, HubStatus, HubTokens, InviteOptions, InviteQuery, InviteReport, RetiredHub, RetireOptions, RevokedInvite, RevokedMember, RootKeys, Routing } from './interface.ts'
import type { Invites } from './invites.ts'
import type { MailboxService } from './mailbox-service.ts'
import type { Policy, PolicyReview } from './policy/interface.ts'
import type { PolicyDesk } from './policy/policy-desk.ts'
import type { Press } from './press.ts'
import type { Switchboard } from './relay/switchboard.ts'
import type { Retirements } from './retirements.ts'
import type { Roll } from './roll.ts'
import type { RoutingDesk } from './routing-desk.ts'
import type { Trace, TraceList, TraceQuery, Traffic, TrafficQuery } from './telemetry/interface.ts'
import type { Traces } from './telemetry/traces.ts'
import type { Database } from '../node/database.ts'
import type { Member } from '../node/member/member.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Alert } from '../protocols/alerts.ts'
import type { IntentExplanation, IntentQuery } from '../protocols/catalog.ts'
import type { Timer } from '../protocols/clock.ts'
import type { EventMap, Events, Listener } from '../protocols/events.ts'
import type { HubAddress, Invite } from '../protocols/membership/invite.ts'
import type { CachedCapability, Explanation, RouteQuery } from '../protocols/routing.ts'

export interface HubParts {
  platform: Platform
  events: Events
  database: Database
  authority: Authority
  actor: Actor
  audit: HubAudit
  tokens: Tokens
  issuers: Issuers
  invites: Invites
  roll: Roll
  member: Member
  service: DirectoryService
  mailbox: MailboxService
  switchboard: Switchboard
  press: Press
  canvass: Canvass
  traces: Traces
  retirements: Retirements
  routing: RoutingDesk
  policy: PolicyDesk
  watchtower: Watchtower
  /** Whether to leave a notice under `REACH_HOME`. */
  isOnDisk: boolean
  /** Commands beside the hub trust this certificate, whatever name it is for. */
  httpCert?: string
  serveHttp?(hub: Hub, inviteBeside: (options: InviteOptions) => string): Promise<HubSide>
}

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
  readonly #startedAt: number
  #http?: HubSide
  #timers: Timer[] = []
  #notice?: LocalNotice
  #stopped?: Promise<void>

  constructor (parts: HubParts) {
    const { authority, platform } = this.#parts = parts
    this.id = authority.key.id
    this.network = authority.trust.network
    this.isNewNetwork = authority.isNewNetwork
    this.#routes = new RouteInspector(parts.canvass)
    this.tasks = new TaskInspector(parts.canvass)
    this.#startedAt = platform.clock.monotonic()
  }

  get addresses (): string[] { return this.#parts.member.addresses }
  get rootKey (): RootKeys { return this.#running().authority.root }
  get url (): string { return this.#http?.url ?? '' }
  get token (): string { return this.#parts.tokens.owner }

  /** `invite` is for a hub that has yet to join its network. */
  async start (invite?: Invite): Promise<void> {
    const { member, roll, service, authority, serveHttp, platform: { clock } } = this.#parts
    await member.stack.libp2p.handle(ENROLMENT.protocol, async (stream, { remotePeer }) => (
      ENROLMENT.answer(stream, clock, async request => ({ credential: await enrol(request, remotePeer.toString(), this.#parts) }))
    ), { maxInboundStreams: 4 })
    await this.#parts.switchboard.start()
    await member.start()
    const dht = new DhtServers(member, this.#parts.database, this.#parts.events, { isHub: true })
    dht.start()
    await dht.ready
    const { federation } = service
    await (invite === undefined ? federation.start() : joinNetwork(invite, { authority, member, federation, roll, clock }))
    const local = (): string[] => [...new Set([...member.stack.transportManager.getAddrs().map(String), ...this.addresses])].slice(0, MAX_ADDRESSES)
    this.#http = await serveHttp?.(this, options => this.#parts.invites.make(options, this.#hubs(local())))
    this.#timers = [every(clock, SWEEP, () => { service.sweep() }), every(clock, DAY, () => { roll.prune() }), this.#parts.mailbox.start()]
    this.#timers.push(every(clock, DAY, () => { service.ratings.review() }), this.#parts.watchtower.start())
    if (this.#parts.isOnDisk) { this.#notice = new LocalNotice(this.#parts, this.#http?.url, () => this.#hubs(local())) }
  }

  async invite (options: InviteOptions = {}): Promise<string> {
    const { invites, service, authority } = this.#running()
    authority.checkInService()
    const invite = invites.make(options, this.#hubs(this.addresses))
    await service.federation.flush()
    return invite
  }

  loginLink (): string {
    this.#running()
    if (this.#http === undefined) { throw new ReachError('INVALID_CONFIG', 'this hub has no console: it was started with `http: false`.') }
    return this.#http.loginLink()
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

  /** For the parts that own a document. They check the body first. */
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
    const { service: { directory, federation, size }, member, roll, events, platform } = this.#running()
    const agents = { online: 0, suspect: 0, offline: 0 }
    for (const { card, presence } of directory.entries.values()) { agents[presence] += Number(card.credential.kind === 'agent') }
    return {
      id: this.id,
      network: this.network,
      addresses: this.addresses,
      uptime: Math.round(platform.clock.monotonic() - this.#startedAt),
      members: roll.members,
      revoked: roll.revocations.size,
      holdsRootKey: this.rootKey.isHeld,
      agents,
      joined: size,
      hubs: federation.reports,
      relays: relayReports(directory),
      dhtServers: dhtServers(member.documents.get(DHT_DOCUMENT)).map(({ id }) => id),
      capabilities: directory.catalog.size,
      ...this.#parts.routing.names(),
      relay: this.#parts.switchboard.load,
      refusals: { ...events.refusals }
    }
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
    return this.#timers.length > 0 && this.#stopped === undefined
  }

  metrics (): string {
    const { member, events } = this.#parts
    return [...hubMetrics(this.status(), this.alerts()), ...memberMetrics(member, events)].join('')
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
    return (this.#stopped ??= this.#shutDown())
  }

  async [Symbol.asyncDispose] (): Promise<void> {
    return this.stop()
  }

  #running (): HubParts {
    if (this.#stopped !== undefined) { throw new ReachError('STOPPED', 'this hub has stopped.') }
    return this.#parts
  }

  /** This one, then those that are up, then the rest. */
  #hubs (addresses: string[]): HubAddress[] {
    const others = this.#parts.service.federation.reports.sort((a, b) => Number(b.connected) - Number(a.connected))
    return [{ id: this.id, addresses }, ...others.map(({ id, addresses }) => ({ id, addresses }))]
  }

  async #shutDown (): Promise<void> {
    const { service, member, database } = this.#parts
    service.close()
    this.#parts.routing.stop()
    for (const timer of this.#timers) { timer.cancel() }
    this.#notice?.remove()
    await Promise.all([this.#http?.close(), member.stop()])
    database.close()
  }
}
