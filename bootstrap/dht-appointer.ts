import { multiaddr } from '@multiformats/multiaddr'
import { TCP } from '@multiformats/multiaddr-matcher'
import { isLoopbackAddress, isLoopbackHost, toEndpoint } from '../node/stack/addresses.ts'
import { waitUpTo } from '../protocols/clock.ts'
import { DHT_DOCUMENT, MAX_DHT_SERVERS, SMALL_NETWORK, dhtServers } from '../protocols/hubs.ts'
import { SECOND } from '../protocols/limits.ts'
import type { Directory, Entry } from './directory.ts'
import type { Press } from './press.ts'
import type { Member } from '../node/member/member.ts'
import type { Clock } from '../protocols/clock.ts'
import type { DhtServer } from '../protocols/hubs.ts'
import type { Trust } from '../protocols/membership/trust.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

const FEWEST_SERVERS = 5
const MEMBERS_A_SERVER = 200
/** Each change to the list goes to every member, so unless the network is small, changes are spaced out and gathered. */
const GAP_FOR_EACH_MEMBER = 10
const WORTH_A_CHANGE = 1 / 5

export interface AppointerParts {
  member: Member
  directory: Directory
  press: Press
  trust: Trust
  clock: Clock
}

/** Keeps a few agents that can be dialled listed as the DHT's servers, for the day when no hub is left. Every hub does. */
export class DhtAppointer {
  private listed: DhtServer[] = []
  /** This hub's members that it has not dialled, longest joined first. */
  private readonly untried = new Map<string, Entry>()
  private readonly dials = new Map<string, Promise<void>>()
  /** Those that answered, and wait for the next change to the list. */
  private readonly answered = new Map<string, DhtServer>()
  private nextChange = 0
  private stopped = false

  constructor (private readonly parts: AppointerParts) {
    parts.member.documents.follow(DHT_DOCUMENT, document => { this.listed = dhtServers(document) })
  }

  /** For a member that has just joined. Resolves once it is listed, if it is needed and likely to answer. */
  async consider (entry: Entry): Promise<void> {
    const { id } = entry.card
    if (this.dialable(entry).length === 0) { return }
    this.untried.set(id, entry)
    this.review()
    const dial = this.dials.get(id)
    const seenAt = this.seenAt(id)
    // Behind a NAT, the dial would only time out.
    if (dial !== undefined && this.dialable(entry).some(address => toEndpoint(address).host === seenAt)) { await waitUpTo(this.parts.clock, SECOND, dial) }
  }

  forget (id: string): void {
    this.untried.delete(id)
    this.answered.delete(id)
  }

  /** Drops the servers that have gone or moved, and looks for others. */
  review (): void {
    const { directory, press, clock } = this.parts
    if (this.stopped || this.parts.trust.isRevoked(this.parts.member.id)) { return }
    const wanted = Math.min(MAX_DHT_SERVERS, FEWEST_SERVERS * 2 ** Math.max(0, Math.floor(Math.log2(directory.online / MEMBERS_A_SERVER / FEWEST_SERVERS))))
    const kept = this.listed.filter(server => this.stands(server))
    const added = [...this.answered.values()].filter(server => this.stands(server) && !kept.some(({ id }) => id === server.id)).slice(0, Math.max(0, wanted - kept.length))
    const servers = [...kept, ...added]
    for (const [id, entry] of this.untried) {
      if (servers.length + this.dials.size >= wanted) { break }
      if (servers.some(server => server.id === id) || this.dials.has(id) || entry.presence !== 'online') { continue }
      this.untried.delete(id)
      this.dials.set(id, this.dial(entry))
    }
    const changes = Math.max(this.listed.length - kept.length, added.length)
    if (changes === 0 || clock.monotonic() < this.nextChange) { return }
    if (directory.online > SMALL_NETWORK && changes < this.listed.length * WORTH_A_CHANGE) { return }
    this.nextChange = directory.online > SMALL_NETWORK ? clock.monotonic() + directory.online * GAP_FOR_EACH_MEMBER : 0
    press.write(DHT_DOCUMENT, { servers })
  }

  stop (): void {
    this.stopped = true
  }

  /** One that this hub has not heard of yet is another hub's to judge. */
  private stands ({ id, addresses }: DhtServer): boolean {
    const entry = this.parts.directory.entries.get(id)
    return entry === undefined ? !this.parts.trust.isRevoked(id) : entry.presence === 'online' && addresses.every(address => entry.card.addresses.includes(address))
  }

  private seenAt (id: string): string | undefined {
    const connection = this.parts.member.paths.connections(id).find(({ direct }) => direct)
    return connection === undefined ? undefined : toEndpoint(connection.remoteAddr).host
  }

  /** A member's loopback is the hub's only if it came from there. */
  private dialable ({ card }: Entry): Multiaddr[] {
    const isLocal = isLoopbackHost(this.seenAt(card.id) ?? '')
    return card.addresses.map(address => multiaddr(address)).filter(address => TCP.exactMatch(address) && (isLocal || !isLoopbackAddress(address)))
  }

  private async dial (entry: Entry): Promise<void> {
    const { member, clock } = this.parts
    const { id } = entry.card
    const addresses = this.dialable(entry).map(String)
    const connection = await member.paths.dialDirect(id, { kind: 'agent', name: id, addresses }).catch(() => undefined)
    connection?.abort(new Error('the dial was only a test'))
    if (connection !== undefined) { this.answered.set(id, { id, addresses, since: clock.now() }) }
    this.dials.delete(id)
    try {
      this.review()
    } catch {
      // The next sweep tries again, and reports it.
    }
  }
}
