import { CallAudit } from './audit/calls.ts'
import { Verbs } from './calling/verbs.ts'
import { servesDht } from './discovery/dht-servers.ts'
import { Discovery } from './discovery/discovery.ts'
import { openIdentity } from './identity/open-identity.ts'
import { Asking } from './intent/asking.ts'
import { Member } from './member/member.ts'
import { Reachability } from './paths/reachability.ts'
import { isOnOneHost } from './paths/standing.ts'
import { Provider } from './providing/provider.ts'
import { followSharedAdapters, loadAdapters } from './routing/adapters-setting.ts'
import { Adapters } from './routing/adapters.ts'
import { serveInspection } from './routing/inspection.ts'
import { Rater } from './routing/rater.ts'
import { Router } from './routing/router.ts'
import { Sessions } from './sessions/sessions.ts'
import { stickyPorts } from './stack/sticky-ports.ts'
import { Tasks } from './tasks/tasks.ts'
import { Observatory } from './telemetry/observatory.ts'
import { serveReports } from './telemetry/reports.ts'
import { Telemetry } from './telemetry/telemetry.ts'
import { Topics } from './topics/topics.ts'
import type { agentOptions } from './agent-options.ts'
import type { Identity } from './identity/identity.ts'
import type { Platform } from './platform/platform.ts'
import type { Events } from '../protocols/events.ts'
import type { z } from 'zod'

const MAX_CONNECTIONS = 4096
const MAX_RELAY_CONNECTIONS = 32_768

export interface AgentParts {
  platform: Platform
  events: Events
  /** The addresses that it was asked to listen on, or the default. */
  listen: string[]
  identity: Identity
  member: Member
  discovery: Discovery
  reachability: Reachability
  router: Router
  provider: Provider
  rater: Rater
  verbs: Verbs
  tasks: Tasks
  topics: Topics
  sessions: Sessions
  telemetry: Telemetry
  audit: CallAudit
  observatory: Observatory
}

/** No other host can join a network whose hubs are all on loopback, so its agents open no port to one. */
function defaultListen ({ hubs }: Identity, announce: string[]): string[] {
  const isLocal = announce.length === 0 && isOnOneHost(hubs)
  return [`/ip4/${isLocal ? '127.0.0.1' : '0.0.0.0'}/tcp/0`]
}

/** Makes an agent's parts and hands each what it needs. None is started. */
export async function assemble ({ listen, announce, allowedTenants, store, ...options }: z.output<typeof agentOptions>, platform: Platform, events: Events, isRelay: boolean): Promise<AgentParts> {
  const { clock, random } = platform
  const adapters = new Adapters(options.name, loadAdapters(options.adapters, platform.storage))
  const identity = openIdentity({ ...options, kind: isRelay ? 'relay' : 'agent' }, platform)
  const wanted = listen ?? defaultListen(identity, announce)
  const member = await Member.create({
    platform,
    events,
    key: identity.key,
    trust: identity.trust,
    documents: identity.documents,
    listen: servesDht(identity.key.id, identity.documents) ? await stickyPorts(wanted, identity.database, platform.network) : wanted,
    announce,
    isRelay,
    maxConnections: isRelay ? MAX_RELAY_CONNECTIONS : MAX_CONNECTIONS,
    credential: () => identity.credential,
    locate: peer => discovery.locate(peer) ?? sessions.locate(peer),
    presence: peer => discovery.presence(peer),
    serve: (run, input) => { provider.serve(run, input) }
  })
  const { caller, stopped } = member
  const discovery: Discovery = new Discovery({ platform, events, member, identity, allowedTenants })
  const { hubLink } = discovery
  const reachability = new Reachability({
    platform, events, member, identity, isAnnounced: announce.length > 0, hub: () => hubLink.hub, hubFailure: () => hubLink.failure, moved: async () => discovery.publisher.moved()
  })
  const telemetry = new Telemetry({ name: identity.name, platform, events, member })
  const { tracer, made, served } = telemetry
  const audit = new CallAudit({ platform, events, member, telemetry, folder: identity.database.path, options: options.audit })
  const router = new Router({ caller, events, clock, random, adapters, made, finder: discovery.finder, policy: member.policy, self: () => identity.credential }, discovery.cache)
  const rater = new Rater(router, discovery.hubLink, member.services)
  followSharedAdapters(adapters, member.documents, events)
  serveInspection(member.services, router)
  const sessions: Sessions = new Sessions({ platform, events, identity, member, hub: () => hubLink.hub })
  const topics = new Topics({ clock, random, events, identity, member }, discovery, tracer)
  const asking = new Asking({ clock, events, member, identity, discovery, settings: options }, () => verbs)
  const verbs: Verbs = new Verbs({ caller, router, asking, sessions, topics, events, tracer, stopped })
  const tasks = new Tasks({ platform, events, identity, member, discovery, sessions, tracer, adapters, store, provider: () => provider })
  const provider: Provider = new Provider({ clock, events, identity, member, verbs, tasks, sessions, served, self: { id: member.id, name: identity.name }, allowedTenants, publisher: discovery.publisher })
  serveReports({ member, telemetry, provider })
  const observatory = new Observatory({ name: identity.name, platform, events, member, hubLink, telemetry, provider, router }, options)
  return { platform, events, listen: wanted, identity, member, discovery, reachability, router, provider, rater, verbs, tasks, topics, sessions, telemetry, audit, observatory }
}
