import { DHT_DOCUMENT, dhtServers } from '../protocols/hubs.ts'
import { relayReports } from './reports.ts'
import type { HubParts } from './hub-parts.ts'
import type { HubStatus } from './interface.ts'

export function hubStatus ({ service: { directory, federation, size }, authority, member, roll, routing, switchboard, events }: HubParts, uptime: number): HubStatus {
  const agents = { online: 0, suspect: 0, offline: 0 }
  for (const { card, presence } of directory.entries.values()) { agents[presence] += Number(card.credential.kind === 'agent') }
  return {
    id: member.id,
    network: authority.trust.network,
    addresses: member.addresses,
    uptime,
    members: roll.members,
    revoked: roll.revocations.size,
    holdsRootKey: authority.root.isHeld,
    agents,
    joined: size,
    hubs: federation.reports,
    relays: relayReports(directory),
    dhtServers: dhtServers(member.documents.get(DHT_DOCUMENT)).map(({ id }) => id),
    capabilities: directory.catalog.size,
    ...routing.names(),
    relay: switchboard.load,
    refusals: { ...events.refusals }
  }
}
