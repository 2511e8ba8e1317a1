import { AGENT_CARD_PATH } from '@a2a-js/sdk'
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client'
import { ReachError } from '../../../protocols/reach-error.ts'
import { Conversations } from './a2a-conversations.ts'
import { confinedFetch } from './confined-fetch.ts'
import { refusal } from './http.ts'
import { launchOf } from './launch.ts'
import type { Fetch } from './confined-fetch.ts'
import type { A2aUpstream } from './interface.ts'
import type { Connect, Keeper } from './upstream.ts'
import type { AgentCard } from '@a2a-js/sdk'

const legacyCompat = { enabled: true }
const THIS_HOST = /^(localhost|0\.0\.0\.0|127(\.\d+){3}|\[::1?\])$/

/** A card often names the address that its server listens on, and not the one that it is reached at. Any other host is never called. */
function confine (card: AgentCard, origin: string): AgentCard {
  const all = (card.supportedInterfaces ?? []).filter(({ url }) => URL.canParse(url))
  const supportedInterfaces = all.flatMap(one => {
    const url = new URL(one.url)
    return url.origin === origin || THIS_HOST.test(url.hostname) ? [{ ...one, url: origin + url.pathname + url.search }] : []
  })
  if (supportedInterfaces.length > 0) { return { ...card, supportedInterfaces } }
  throw new ReachError('INVALID_CONFIG', all.length === 0 ? 'the A2A agent\'s card names no URL to call.' : `the A2A agent's card sends calls to another host, ${new URL(all[0].url).origin}. If that host is meant, expose its URL.`)
}

/** The SDK keeps an HTTP status only in its message. Those that A2A gives a meaning of its own are left to it. */
function withStatuses (fetch: Fetch, { clock }: Keeper): Fetch {
  return async (url, init) => {
    const response = await fetch(url, init)
    if ([401, 403, 413, 429, 502, 503, 504].includes(response.status)) { throw await refusal(response, clock) }
    return response
  }
}

/** Each skill is an operation. An agent with no skills is one, under its name. */
export async function connectA2a ({ a2a, headers = {}, stream }: A2aUpstream): Promise<Connect> {
  const url = new URL(a2a)
  const card = url.pathname.endsWith('.json') ? url : new URL(`${url.pathname.replace(/\/$/, '')}/${AGENT_CARD_PATH}`.replace(/\/+/g, '/') + url.search, url)
  const launch = await launchOf(card.href, { headers })
  const conversations = new Conversations(stream)

  return async keeper => {
    const fetchImpl = withStatuses(confinedFetch(url.origin, headers), keeper)
    const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl, legacyCompat }), new RestTransportFactory({ fetchImpl, legacyCompat })] })
    const read = async (signal: AbortSignal): Promise<AgentCard> => {
      const resolver = new DefaultAgentCardResolver({ legacyCompat, fetchImpl: async (from, init) => fetchImpl(from, { ...init, signal }) })
      return confine(await resolver.resolve(card.href, ''), url.origin)
    }
    const identityOf = ({ name, description, provider }: AgentCard): unknown => ['a2a', name, description, provider?.organization, launch]
    let identity: unknown
    return {
      get identity () { return identity },
      isPolled: true,
      async list (signal) {
        const current = await read(signal)
        const client = await factory.createFromAgentCard(current)
        identity = identityOf(current)
        const skills = (current.skills ?? []).length > 0 ? current.skills : [{ id: current.name, name: current.name, description: current.description, examples: [] }]
        return skills.map(({ id, name, description, examples }) => ({
          name: id,
          options: { description: description || name, examples, streams: stream },
          run: async (input, carried) => conversations.send({ client, streams: current.capabilities?.streaming === true, keeper, skill: id }, input, carried)
        }))
      },
      close: async () => {}
    }
  }
}
