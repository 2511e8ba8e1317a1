import { multiaddr } from '@multiformats/multiaddr'
import { z } from 'zod'
import { Events } from '../protocols/events.ts'
import { plainName } from '../protocols/names.ts'
import { ReachAgent } from './agent.ts'
import { Verbs } from './calling/verbs.ts'
import { Discovery } from './discovery/discovery.ts'
import { openIdentity } from './identity/open-identity.ts'
import { Member } from './member/member.ts'
import { addressSetting, checkSettings, dataDirSetting, settings } from './options.ts'
import { Provider } from './providing/provider.ts'
import { Router } from './routing/router.ts'
import { isLoopbackHost, toEndpoint } from './stack/addresses.ts'
import type { Identity } from './identity/identity.ts'
import type { Agent, AgentOptions } from './interface.ts'
import type { Platform } from './platform/platform.ts'

const MAX_CONNECTIONS = 4096

export const agentOptions = settings({
  name: plainName,
  invite: z.string('must be the text of an invite. Did you await hub.invite()?').optional(),
  listen: addressSetting.optional(),
  announce: addressSetting.default([]),
  dataDir: dataDirSetting.optional(),
  allowedTenants: z.array(plainName.or(z.literal('*'))).max(256).default([])
})

/** No other host can join a network whose hubs are all on loopback, so its agents open no port to one. */
function defaultListen ({ hubs }: Identity, announce: string[]): string[] {
  const isLocal = announce.length === 0 && hubs.every(({ addresses }) => addresses.every(address => isLoopbackHost(toEndpoint(multiaddr(address)).host)))
  return [`/ip4/${isLocal ? '127.0.0.1' : '0.0.0.0'}/tcp/0`]
}

/** Builds an agent from its parts, on any platform, and joins it to its network. */
export async function startAgent (given: AgentOptions, platform: Platform, events = new Events()): Promise<Agent> {
  const { listen, announce, allowedTenants, ...options } = checkSettings(agentOptions, given, 'createAgent')
  const { clock, random } = platform
  const identity = openIdentity(options, platform)
  const member = await Member.create({
    platform,
    events,
    key: identity.key,
    trust: identity.trust,
    documents: identity.documents,
    listen: listen ?? defaultListen(identity, announce),
    announce,
    servesDht: false,
    maxConnections: MAX_CONNECTIONS,
    credential: () => identity.credential,
    locate: peer => discovery.locate(peer),
    presence: peer => discovery.presence(peer),
    serve: (run, input) => { provider.serve(run, input) }
  })
  const { caller, stopped } = member
  const discovery: Discovery = new Discovery({ platform, events, member, identity, allowedTenants })
  const router = new Router({ caller, events, finder: discovery.finder }, discovery.cache, () => identity.credential.tenant)
  const verbs = new Verbs({ caller, router, events, random, stopped })
  const provider: Provider = new Provider({ clock, events, identity, verbs, allowedTenants, publisher: discovery.publisher })
  const agent = new ReachAgent({ events, identity, member, discovery, provider, verbs })
  try {
    await member.start()
    await discovery.hubLink.start()
  } catch (err) {
    await agent.stop({ grace: 0 })
    throw identity.explain(err)
  }
  return agent
}
