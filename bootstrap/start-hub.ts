import { join, resolve } from 'node:path'
import { z } from 'zod'
import { Database, unusable } from '../node/database.ts'
import { Documents } from '../node/member/documents.ts'
import { Member } from '../node/member/member.ts'
import { addressSetting, checkSettings, dataDirSetting, settings } from '../node/options.ts'
import { Events } from '../protocols/events.ts'
import { Authority } from './authority.ts'
import { DirectoryService } from './directory-service.ts'
import { HUB_FORMAT } from './hub-format.ts'
import { ReachHub } from './hub.ts'
import { Invites } from './invites.ts'
import { Press } from './press.ts'
import { servePaths } from './relay/path-service.ts'
import { Switchboard, relayRateSetting } from './relay/switchboard.ts'
import { Roll } from './roll.ts'
import { rememberPorts, stickyPorts } from './sticky-ports.ts'
import type { HubParts } from './hub.ts'
import type { Hub, HubOptions } from './interface.ts'
import type { Platform } from '../node/platform/platform.ts'

const MAX_CONNECTIONS = 32_768

const httpOptions = settings({ port: z.number().int().min(0).max(65535).default(8501), host: z.string().min(1).default('127.0.0.1') })

export const hubOptions = settings({
  listen: addressSetting.refine(addresses => addresses.length > 0, 'a hub must listen somewhere').default(['/ip4/0.0.0.0/tcp/8500']),
  announce: addressSetting.default([]),
  http: z.preprocess(value => value === false ? null : value, httpOptions.nullable()).prefault({}),
  dataDir: dataDirSetting.optional(),
  relayRate: relayRateSetting
})

async function assemble (options: z.output<typeof hubOptions>, database: Database, platform: Platform, events: Events): Promise<HubParts> {
  const { clock } = platform
  const authority = new Authority(database, platform)
  const { key, trust } = authority
  const invites = new Invites(database, authority, platform)
  const roll = new Roll({ database, authority, invites, clock, events })
  const member = await Member.create({
    platform,
    events,
    key,
    trust,
    documents: new Documents(database, trust),
    listen: await stickyPorts(options.listen, database, platform.network),
    announce: options.announce,
    servesDht: true,
    isRelay: true,
    maxConnections: MAX_CONNECTIONS,
    credential: () => authority.credential,
    // A hub reaches its members over the connections that they made.
    locate: () => undefined,
    presence: () => 'unknown',
    serve: run => { run.refuse({ code: 'NO_PROVIDER', message: 'a hub provides no capability.' }) }
  })
  const service = new DirectoryService({ database, trust, clock, events, member, revocations: () => roll.recentRevocations() })
  const switchboard = new Switchboard({ member, clock, events, rate: options.relayRate })
  servePaths({ platform, events, member, directory: service.directory })
  const { http } = options
  const serveHttp: HubParts['serveHttp'] = http === null ? undefined : async hub => (await import('./http/serve.ts')).serveHttp(hub, http, events)
  return { platform, events, database, authority, invites, roll, member, service, switchboard, press: new Press(authority, member, clock), serveHttp, isOnDisk: options.dataDir !== false }
}

/** Builds a hub from its parts, on any platform, and starts it. */
export async function startHub (given: HubOptions, platform: Platform, events = new Events()): Promise<Hub> {
  const options = checkSettings(hubOptions, given, 'createHub')
  const { dataDir = join(platform.storage.home, 'hub') } = options
  const database = Database.openOrFail(platform.storage, dataDir !== false && resolve(dataDir), HUB_FORMAT)
  let hub: ReachHub | undefined
  try {
    const parts = await assemble(options, database, platform, events)
    hub = new ReachHub(parts)
    await hub.start()
    rememberPorts(options.listen, parts.member.stack.transportManager.getAddrs(), database)
    return hub
  } catch (err) {
    if (hub === undefined) { database.close() } else { await hub.stop() }
    throw hub === undefined ? unusable(database.path, err) : err
  }
}
