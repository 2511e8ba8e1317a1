import { join, resolve } from 'node:path'
import { z } from 'zod'
import { auditSetting } from '../node/audit/audit-log.ts'
import { Database, unusable } from '../node/database.ts'
import { httpAccess } from '../node/http/settings.ts'
import { Documents } from '../node/member/documents.ts'
import { Member } from '../node/member/member.ts'
import { addressSetting, checkSettings, dataDirSetting, settings } from '../node/options.ts'
import { rememberPorts, stickyPorts } from '../node/stack/sticky-ports.ts'
import { logEvents, loggerSetting } from '../node/telemetry/log.ts'
import { Events } from '../protocols/events.ts'
import { hubDocument } from '../protocols/hubs.ts'
import { readInvite } from '../protocols/membership/invite.ts'
import { POLICY_DOCUMENT } from '../protocols/policy.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { ROUTING_DOCUMENT } from '../protocols/routing-rules.ts'
import { Actor } from './access/actor.ts'
import { HubAudit } from './access/audit.ts'
import { Issuers } from './access/issuers.ts'
import { Tokens } from './access/tokens.ts'
import { Watchtower } from './alerts/watchtower.ts'
import { webhookSetting } from './alerts/webhook.ts'
import { Authority, RETIRED } from './authority.ts'
import { Canvass } from './canvass.ts'
import { DirectoryService } from './directory-service.ts'
import { HUB_FORMAT } from './hub-format.ts'
import { ReachHub } from './hub.ts'
import { Invites } from './invites.ts'
import { Journal } from './journal.ts'
import { MailboxService } from './mailbox-service.ts'
import { PolicyDesk, loadPolicy } from './policy/policy-desk.ts'
import { Press } from './press.ts'
import { servePaths } from './relay/path-service.ts'
import { Switchboard, relayRateSetting } from './relay/switchboard.ts'
import { endForgottenAccess } from './restoration.ts'
import { Retirements } from './retirements.ts'
import { serveRollCall } from './roll-call.ts'
import { Roll } from './roll.ts'
import { RoutingDesk, loadRouting } from './routing-desk.ts'
import { Traces } from './telemetry/traces.ts'
import type { HubParts } from './hub-parts.ts'
import type { Hub, HubOptions } from './interface.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Invite } from '../protocols/membership/invite.ts'

const MAX_CONNECTIONS = 32_768

const httpOptions = settings({ port: z.number().int().min(0).max(65535).default(8501), host: z.string().min(1).default('127.0.0.1'), ...httpAccess })

export const hubOptions = settings({
  listen: addressSetting.refine(addresses => addresses.length > 0, 'a hub must listen somewhere').default(['/ip4/0.0.0.0/tcp/8500']),
  announce: addressSetting.default([]),
  http: z.preprocess(value => value === false ? null : value, httpOptions.nullable()).prefault({}),
  dataDir: dataDirSetting.optional(),
  relayRate: relayRateSetting,
  logger: loggerSetting,
  webhook: webhookSetting.optional(),
  routing: z.unknown().optional(),
  policy: z.unknown().optional(),
  issuers: z.unknown().optional(),
  audit: auditSetting,
  invite: z.string('must be the text of an invite. Did you await hub.invite({ hub: true })?').optional()
})

async function assemble (options: z.output<typeof hubOptions>, database: Database, platform: Platform, events: Events, invite?: Invite): Promise<HubParts> {
  const { clock } = platform
  const issuers = new Issuers(options.issuers, platform)
  const authority = new Authority(database, platform, invite)
  const { key, trust } = authority
  // First, since the retirements among them decide which revocations and cards stand.
  const documents = new Documents(database, trust, clock)
  if (trust.isRevoked(key.id)) { throw new ReachError('INVALID_CONFIG', RETIRED) }
  const journal = new Journal(database, clock)
  const actor = new Actor()
  const tokens = new Tokens({ database, platform, events, actor })
  const invites = new Invites({ database, authority, journal, platform, events, actor, issuers })
  const roll = new Roll({ database, authority, invites, journal, clock })
  actor.as('hub', () => { endForgottenAccess({ database, journal, documents, authority, tokens, invites, clock }) })
  const member = await Member.create({
    platform,
    events,
    key,
    trust,
    documents,
    listen: await stickyPorts(options.listen, database, platform.network),
    announce: options.announce,
    isRelay: true,
    maxConnections: MAX_CONNECTIONS,
    credential: () => authority.credential,
    // A hub reaches agents over the connections that they made.
    locate: peer => {
      const hub = [...service.federation.others, ...invite?.hubs ?? []].find(({ id }) => id === peer)
      return hub === undefined ? undefined : { kind: 'hub', name: 'hub', addresses: hub.addresses }
    },
    presence: () => 'unknown',
    serve: run => { run.refuse({ code: 'NO_PROVIDER', message: 'a hub provides no capability.' }) }
  })
  const press = new Press(authority, member, clock)
  const service: DirectoryService = new DirectoryService({ platform, database, trust, events, member, roll, journal, press, actor })
  const retirements = new Retirements({ clock, events, database, authority, actor, roll, member, press, service })
  const switchboard = new Switchboard({ member, clock, events, rate: options.relayRate })
  servePaths({ platform, events, member, directory: service.directory })
  const routing = new RoutingDesk({ clock, events, member, service, press })
  const policy = new PolicyDesk({ invites, member, service, press })
  const mailbox = new MailboxService({ database, clock, events, member, directory: service.directory })
  serveRollCall(member.services, service.directory, clock)
  const canvass = new Canvass({ clock, events, member, service })
  const audit = new HubAudit({ platform, events, member, actor, canvass, directory: service.directory, folder: database.path, options: options.audit })
  const traces = new Traces({ clock, member, canvass })
  const watchtower = new Watchtower({ clock, events, database, member, service, network: trust.network, webhook: options.webhook })
  const { http } = options
  const serveHttp: HubParts['serveHttp'] = http === null ? undefined : async (hub, inviteBeside) => (await import('./http/serve.ts')).serveHttp(hub, http, { inviteBeside, platform, events, tokens, actor })
  return { platform, events, database, authority, actor, audit, tokens, issuers, invites, roll, member, service, mailbox, switchboard, press, retirements, canvass, traces, routing, policy, watchtower, serveHttp, httpCert: http?.cert === undefined ? undefined : resolve(http.cert), isOnDisk: options.dataDir !== false }
}

/** The invite, if this hub has still to join with it. It has joined once it has said where it is. */
function stillNeeded (invite: Invite | undefined, { authority, member }: HubParts): Invite | undefined {
  if (authority.root.isHeld || member.documents.get(hubDocument(authority.key.id)) !== undefined) { return undefined }
  if (invite === undefined) { throw new ReachError('INVALID_CONFIG', 'this hub has not finished joining its network. Start it with its invite once more.') }
  if (invite.kind !== 'hub') {
    throw new ReachError('INVALID_CONFIG', 'that invite does not admit a hub. Make one with `reach invite --hub`; or, to make a new network, give no invite and unset REACH_INVITE.')
  }
  return invite
}

/** Builds a hub from its parts, on any platform, and starts it. */
export async function startHub (given: HubOptions, platform: Platform, events = new Events()): Promise<Hub> {
  const options = checkSettings(hubOptions, given, 'createHub')
  const { dataDir = join(platform.storage.home, 'hub') } = options
  const invite = options.invite === undefined ? undefined : readInvite(options.invite)
  const routing = options.routing === undefined ? undefined : loadRouting(options.routing, platform.storage)
  const policy = options.policy === undefined ? undefined : loadPolicy(options.policy, platform.storage)
  const database = Database.openOrFail(platform.storage, dataDir !== false && resolve(dataDir), HUB_FORMAT)
  logEvents(events, options.logger, platform.clock, {})
  let hub: ReachHub | undefined
  try {
    const parts = await assemble(options, database, platform, events, invite)
    hub = new ReachHub(parts)
    await hub.start(stillNeeded(invite, parts))
    rememberPorts(options.listen, parts.member.stack.transportManager.getAddrs(), database)
    if (policy !== undefined) {
      await parts.press.publishIfEdited(POLICY_DOCUMENT, policy, database)
      for (const message of parts.policy.review(parts.policy.current).warnings) { events.emit('warning', { code: 'INVALID_CONFIG', message: `policy: ${message}` }) }
    }
    if (routing !== undefined) { await parts.press.publishIfEdited(ROUTING_DOCUMENT, routing, database) }
    return hub
  } catch (err) {
    if (hub === undefined) { database.close() } else { await hub.stop() }
    throw hub === undefined ? unusable(database.path, err) : err
  }
}
