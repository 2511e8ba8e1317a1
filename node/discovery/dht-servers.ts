import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { DHT_DOCUMENT, dhtServers } from '../../protocols/hubs.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import type { Events } from '../../protocols/events.ts'
import type { DhtServer } from '../../protocols/hubs.ts'
import type { Documents } from '../member/documents.ts'
import type { Member } from '../member/member.ts'

export function servesDht (id: string, documents: Documents): boolean {
  return dhtServers(documents.get(DHT_DOCUMENT)).some(server => server.id === id)
}

/** Keeps the DHT's routing table as the hubs' list of servers has it, and serves while this agent is on that list. */
export class DhtServers {
  listed: DhtServer[] = []
  /** Resolves once the routing table has the newest list. */
  ready: Promise<void> = Promise.resolve()

  constructor (private readonly member: Member, private readonly events: Events, private readonly changed: () => void) {}

  /** Call it once the member has started. */
  start (): void {
    this.member.documents.follow(DHT_DOCUMENT, document => {
      const [before, servers] = [this.listed, this.listed = dhtServers(document)]
      this.ready = this.ready.then(async () => this.apply(before, servers)).catch(err => {
        if (!this.member.stopped.aborted) { this.events.emit('warning', { code: 'UNAVAILABLE', message: `cannot use the list of DHT servers: ${messageOf(err)}` }) }
      })
      this.changed()
    })
  }

  /** A server keeps its records in memory, and they are gone if it has been appointed anew. */
  holding (held: DhtServer[]): number {
    return this.listed.filter(server => held.some(({ id, since }) => id === server.id && since === server.since)).length
  }

  private async apply (before: DhtServer[], servers: DhtServer[]): Promise<void> {
    const { id: self, stack: { dht, libp2p }, stopped } = this.member
    if (stopped.aborted) { return }
    await dht.setMode(servers.some(({ id }) => id === self) ? 'server' : 'client')
    for (const { id } of before) {
      if (id !== self && !servers.some(server => server.id === id)) { await dht.routingTable.remove(peerIdFromString(id)) }
    }
    for (const { id, addresses, since } of servers) {
      if (id === self || before.some(server => server.id === id && server.since === since)) { continue }
      await libp2p.peerStore.patch(peerIdFromString(id), { multiaddrs: addresses.map(address => multiaddr(address)) })
      await dht.routingTable.add(peerIdFromString(id))
    }
  }
}
