import { createHash } from 'node:crypto'
import { z } from 'zod'
import { addressList } from './address.ts'
import { peerId } from './names.ts'
import type { Document } from './document.ts'
import type { HubAddress } from './membership/invite.ts'

export const MAX_HUBS = 64
export const MAX_DHT_SERVERS = 64
/** Up to this many members, keeping the DHT ready at all times costs next to nothing. */
export const SMALL_NETWORK = 100

const HUB_PREFIX = 'hub:'
const hubBody = z.object({ addresses: addressList })

/** Each hub says where it is in a document of its own, which no other may sign. */
export function hubDocument (id: string): string {
  return HUB_PREFIX + id
}

/** The hub that a document of this name describes, if it is such a one. */
export function describedHub (name: string): string | undefined {
  return name.startsWith(HUB_PREFIX) ? name.slice(HUB_PREFIX.length) : undefined
}

export function listedHubs (documents: Document[]): HubAddress[] {
  return documents.filter(({ name }) => describedHub(name) !== undefined).map(({ hub, body }) => ({ id: hub, addresses: hubBody.safeParse(body).data?.addresses ?? [] }))
}

/** The hubs in the order in which a member prefers them. Members spread evenly, and a new hub moves only its own share. */
export function byPreference (member: string, hubs: string[]): string[] {
  return hubs.map(hub => ({ hub, score: createHash('sha256').update(member + hub).digest().readUInt32BE() })).sort((a, b) => b.score - a.score).map(({ hub }) => hub)
}

/** The document that names the agents that serve the DHT. */
export const DHT_DOCUMENT = 'dht'

/** `since` tells a server that has restarted, and so lost its records, from one that has not. */
const dhtBody = z.object({ servers: z.array(z.object({ id: peerId, addresses: addressList, since: z.number() })).max(MAX_DHT_SERVERS) })

export type DhtServer = z.output<typeof dhtBody>['servers'][number]

export function dhtServers (document: Document | undefined): DhtServer[] {
  return dhtBody.safeParse(document?.body).data?.servers ?? []
}
