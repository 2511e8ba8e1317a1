import { REMIND, REMINDERS_A_PAGE } from '../../protocols/directory.ts'
import { Advertiser } from './advertiser.ts'
import { Cache } from './cache.ts'
import { DhtLookup } from './dht-lookup.ts'
import { DhtServers } from './dht-servers.ts'
import { CapabilityDht } from './dht.ts'
import { Finder } from './finder.ts'
import { HubLink } from './hub-link.ts'
import { HubLookup } from './hub-lookup.ts'
import { OwnCard } from './own-card.ts'
import { Publisher } from './publisher.ts'
import type { Dialer } from '../../protocols/call/redial.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { Whereabouts } from '../paths/ways.ts'
import type { Platform } from '../platform/platform.ts'

export interface DiscoveryParts {
  platform: Platform
  events: Events
  member: Member
  identity: Identity
  allowedTenants: string[]
}

/** How an agent is found, and finds others: the parts of this folder, joined up. */
export class Discovery {
  readonly cache: Cache
  readonly finder: Finder
  readonly publisher: Publisher
  readonly hubLink: HubLink
  readonly ownCard: OwnCard
  readonly dht: CapabilityDht
  readonly dhtLookup: DhtLookup
  readonly servers: DhtServers
  private readonly hubLookup: HubLookup
  private readonly advertiser: Advertiser

  constructor (private readonly parts: DiscoveryParts) {
    const { platform, events, member, identity, allowedTenants } = parts
    const { clock } = platform
    const card = this.ownCard = new OwnCard(identity, clock, () => member.addresses, allowedTenants)
    const servers = this.servers = new DhtServers(member, identity.database, events, { changed: () => { this.advertiser.review() } })
    const dht = this.dht = new CapabilityDht(member, servers, identity.trust.network, clock)
    const cache = this.cache = new Cache({
      clock,
      events,
      tenant: () => identity.credential.tenant,
      inUse: id => member.caller.link(id) !== undefined,
      returned: id => { member.caller.link(id)?.returned() },
      evicted: roster => { this.hubLookup.unwatch(roster) }
    })
    const hubLink = this.hubLink = new HubLink({
      platform,
      events,
      member,
      identity,
      join: async hub => {
        const listed = await this.publisher.join(hub)
        identity.joined()
        // What does not get through is offered again at the next join.
        this.remind(hub, identity.revocationsBeyond(listed)).catch(() => {})
        this.hubLookup.revoke(listed)
        await this.hubLookup.rejoin(hub)
        await servers.ready
      },
      renewed: () => { card.touch() },
      joined: () => {
        void this.publisher.publish()
        this.advertiser.review()
      },
      alone: () => { this.advertiser.review() }
    })
    const advertiser = this.advertiser = new Advertiser({ platform, hubLink, dht, servers, provided: () => this.publisher.provided })
    const shared = { clock, events, member, identity, hubLink, dht }
    const hubLookup = this.hubLookup = new HubLookup({ ...shared, cache })
    const dhtLookup = this.dhtLookup = new DhtLookup({ ...shared, cache })
    this.finder = new Finder({ ...shared, cache, hubLookup, dhtLookup, ownCard: () => card.current })
    this.publisher = new Publisher({ ...shared, card, advertiser, changed: own => { cache.learn(own, 'online', 0) } })
  }

  /** Call it once the member has started. */
  async start (): Promise<void> {
    this.servers.start()
    await this.hubLink.start()
  }

  stop (): void {
    this.advertiser.stop()
    this.hubLink.stop()
  }

  locate (peer: string): Whereabouts | undefined {
    const hub = this.parts.identity.hubs.find(({ id }) => id === peer)
    if (hub !== undefined) { return { kind: 'hub', name: 'hub', addresses: hub.addresses } }
    const [card, hint] = [this.cache.known(peer)?.card, this.dhtLookup.hints.get(peer)]
    if (card === undefined && hint === undefined) { return undefined }
    return { kind: 'agent', name: card?.credential.name ?? peer, addresses: [...new Set([...card?.addresses ?? [], ...hint?.addresses ?? []])] }
  }

  presence (peer: string): ReturnType<Dialer['presence']> {
    const known = this.cache.known(peer)
    if (known === undefined || this.hubLink.hub === undefined) { return 'unknown' }
    return known.presence === 'online' ? 'online' : 'away'
  }

  private async remind (hub: string, revocations: Buffer[]): Promise<void> {
    while (revocations.length > 0) { await this.parts.member.services.request(hub, REMIND, { revocations: revocations.splice(0, REMINDERS_A_PAGE) }) }
  }
}
