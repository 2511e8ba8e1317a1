import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { TCP } from '@multiformats/multiaddr-matcher'
import { z } from 'zod'
import { MAX_ADDRESSES, addressList } from '../../protocols/address.ts'
import { DHT_DOCUMENT, dhtServers } from '../../protocols/hubs.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { withoutPeerId } from '../stack/addresses.ts'
import type { Events } from '../../protocols/events.ts'
import type { DhtServer } from '../../protocols/hubs.ts'
import type { Database } from '../database.ts'
import type { Documents } from '../member/documents.ts'
import type { Member } from '../member/member.ts'

const MOVED = 'moved servers'
const movedServers = z.array(z.object({ id: z.string(), since: z.number(), addresses: addressList }))

export function servesDht (id: string, documents: Documents): boolean {
  return dhtServers(documents.get(DHT_DOCUMENT)).some(server => server.id === id)
}

/** Keeps the DHT's routing table as the hubs' list of servers has it, and serves: a hub always, and an agent while it is on that list. */
export class DhtServers {
  listed: DhtServer[] = []
  /** Resolves once the routing table has the newest list. */
  ready: Promise<void> = Promise.resolve()
  /** Listed servers that have since been met at other addresses. With no hub to correct the list, they must outlast a restart. */
  private moved: DhtServer[]

  constructor (private readonly member: Member, private readonly database: Database, private readonly events: Events, private readonly role: { isHub?: boolean, changed?(): void }) {
    this.moved = movedServers.parse(JSON.parse(database.setting(MOVED)?.toString() ?? '[]'))
  }

  /** Call it once the member has started. */
  start (): void {
    if (this.role.isHub === true) { this.ready = this.apply([], []) }
    this.member.documents.follow(DHT_DOCUMENT, document => {
      const [before, servers] = [this.listed, this.listed = dhtServers(document)]
      this.ready = this.ready.then(async () => this.apply(before, servers)).catch(err => { this.warn(err) })
      this.role.changed?.()
    })
    this.member.stack.libp2p.addEventListener('peer:identify', ({ detail: { peerId, listenAddrs } }) => {
      try {
        this.met(peerId.toString(), listenAddrs.map(withoutPeerId).filter(address => TCP.exactMatch(address)).map(String))
      } catch (err) {
        this.warn(err)
      }
    })
  }

  /** A server keeps its records in memory, and they are gone if it has been appointed anew. */
  holding (held: DhtServer[]): number {
    return this.listed.filter(server => held.some(({ id, since }) => id === server.id && since === server.since)).length
  }

  private met (id: string, at: string[]): void {
    const server = this.listed.find(server => server.id === id)
    if (server === undefined || at.some(address => server.addresses.includes(address))) { return }
    if (at.every(address => this.addressesOf(server).includes(address))) { return }
    const others = this.moved.filter(other => other.id !== id && this.listed.some(listed => listed.id === other.id))
    this.moved = [...others, { ...server, addresses: [...new Set(at)].slice(0, MAX_ADDRESSES) }]
    this.database.set(MOVED, Buffer.from(JSON.stringify(this.moved)))
  }

  private addressesOf ({ id, since, addresses }: DhtServer): string[] {
    return [...new Set([...this.moved.find(server => server.id === id && server.since === since)?.addresses ?? [], ...addresses])]
  }

  private warn (err: unknown): void {
    if (!this.member.stopped.aborted) { this.events.emit('warning', { code: 'UNAVAILABLE', message: `cannot use the list of DHT servers: ${messageOf(err)}` }) }
  }

  private async apply (before: DhtServer[], servers: DhtServer[]): Promise<void> {
    const { id: self, stack: { dht, libp2p }, stopped } = this.member
    if (stopped.aborted) { return }
    await dht.setMode(this.role.isHub === true || servers.some(({ id }) => id === self) ? 'server' : 'client')
    for (const { id } of before) {
      if (id !== self && !servers.some(server => server.id === id)) { await dht.routingTable.remove(peerIdFromString(id)) }
    }
    for (const listed of servers) {
      const { id, since } = listed
      if (id === self || before.some(server => server.id === id && server.since === since)) { continue }
      await libp2p.peerStore.patch(peerIdFromString(id), { multiaddrs: this.addressesOf(listed).map(address => multiaddr(address)) })
      await dht.routingTable.add(peerIdFromString(id))
    }
  }
}
