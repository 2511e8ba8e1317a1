import { admitsTenant, otherKeys } from '../../protocols/card.ts'
import { MAX_INTERESTS } from '../../protocols/directory.ts'
import { MINUTE } from '../../protocols/limits.ts'
import type { Target } from '../../protocols/call/call.ts'
import type { Capability, Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest, NearName, Presence } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'
import type { Rating } from '../../protocols/ratings.ts'

const MAX_PROVIDERS = 65_536
const PRUNE_EVERY = MINUTE

/** What this agent knows of another. */
export interface Known {
  card: Card
  presence: Presence
  /** The hub's count of changes when it said so. Zero if no present hub did. */
  stamp: number
  /** Who last sent its card, and when, on the monotonic clock. */
  source: 'hub' | 'dht' | 'self'
  heardAt: number
  /** By capability. */
  ratings?: Map<string, Rating>
}

/** One provider's capability. */
export interface Offer extends Target {
  known: Known
  /** The card that this came from. */
  card: Card
  capability: Capability
}

/** The providers of one tenant's capability. */
export class Roster implements Interest {
  offers: Offer[] = []
  /** Whether anyone has been asked yet. */
  looked = false
  near: NearName[] = []
  /** Cleared as the cache looks for something to evict. */
  used = true
  /** Called whenever there is word of an agent on it. */
  onListed?: (known: Known) => void

  constructor (readonly tenant: string, readonly capability: string) {}
}

export interface CacheParts {
  clock: Clock
  events: Events
  tenant(): string
  /** Whether calls to the peer may still need its addresses. */
  inUse(id: string): boolean
  /** A provider is online with a newer card, as it is after a restart. */
  returned(id: string): void
  evicted(roster: Roster): void
}

/** The cards of the providers of the capabilities that this agent uses. It does no I/O. */
export class Cache {
  private readonly providers = new Map<string, Known>()
  private readonly byTenant = new Map<string, Map<string, Roster>>()
  private readonly all = new Set<Roster>()
  private prunedAt = 0

  constructor (private readonly parts: CacheParts) {}

  get rosters (): Roster[] {
    return [...this.all]
  }

  known (id: string): Known | undefined {
    return this.providers.get(id)
  }

  roster (tenant: string, capability: string): Roster | undefined {
    return this.byTenant.get(tenant)?.get(capability)
  }

  rosterFor (tenant: string, capability: string): Roster {
    return this.roster(tenant, capability) ?? this.addRoster(tenant, capability)
  }

  addRoster (tenant: string, capability: string): Roster {
    if (this.all.size >= MAX_INTERESTS) { this.evictRoster() }
    const roster = new Roster(tenant, capability)
    this.byTenant.set(tenant, (this.byTenant.get(tenant) ?? new Map<string, Roster>()).set(capability, roster))
    this.all.add(roster)
    return roster
  }

  /** The newer card wins, and so does the later word on presence. */
  learn (card: Card, presence: Presence, stamp: number, source: Known['source'] = 'self'): void {
    const heard = { source, heardAt: this.parts.clock.monotonic() }
    let known = this.providers.get(card.id)
    if (known === undefined) {
      this.prune()
      if (this.providers.size >= MAX_PROVIDERS) {
        this.parts.events.refuse('cached providers', card.id)
        return
      }
      this.providers.set(card.id, known = { card, presence, stamp, ...heard, ratings: undefined })
    } else if (card.seq > known.card.seq) {
      this.unlist(known)
      known.card = card
      // It may have been taken for absent only because its old card was out of date.
      if (source === 'hub') { known.stamp = 0 }
      if (presence === 'online') { this.parts.returned(card.id) }
    }
    this.judge(card.id, presence, stamp)
    this.list(Object.assign(known, heard))
  }

  judge (id: string, presence: Presence, stamp: number): void {
    const known = this.providers.get(id)
    if (known !== undefined && stamp >= known.stamp) { Object.assign(known, { presence, stamp }) }
  }

  rate (id: string, ratings: Rating[] | undefined): void {
    const known = this.providers.get(id)
    if (known !== undefined) { known.ratings = ratings && new Map(ratings.map(rating => [rating.capability, rating])) }
  }

  /** Stamps of different hubs, or of one hub's different lives, cannot be compared. */
  resetStamps (): void {
    for (const known of this.providers.values()) { known.stamp = 0 }
  }

  /** It gets no more calls. Its addresses stay for those that it has. */
  strike (id: string): void {
    const known = this.providers.get(id)
    if (known === undefined) { return }
    known.presence = 'offline'
    this.unlist(known)
  }

  strikeAll (isStruck: (card: Card) => boolean): void {
    for (const [id, { card }] of this.providers) {
      if (isStruck(card)) { this.strike(id) }
    }
  }

  private * rostersOf ({ credential, capabilities, topics, claims }: Card): Generator<[Roster, Capability]> {
    for (const capability of [...capabilities.values(), ...otherKeys({ topics, claims }).map(name => ({ name }))]) {
      const roster = this.roster(credential.tenant, capability.name)
      if (roster !== undefined) { yield [roster, capability] }
    }
  }

  private list (known: Known): void {
    const { card } = known
    if (!admitsTenant(card.credential, card.allowedTenants, this.parts.tenant())) { return }
    for (const [roster, capability] of this.rostersOf(card)) {
      roster.onListed?.(known)
      if (roster.offers.some(offer => offer.known === known)) { continue }
      roster.offers.push({ id: card.id, name: card.credential.name, idempotent: capability.idempotent, timeout: capability.timeout, known, card, capability })
    }
  }

  private unlist (known: Known): void {
    for (const [roster] of this.rostersOf(known.card)) { roster.offers = roster.offers.filter(offer => offer.known !== known) }
  }

  /** Second chance: the oldest roster goes, unless it was used since it was last passed over. */
  private evictRoster (): void {
    for (const roster of this.all) {
      this.all.delete(roster)
      if (roster.used) {
        roster.used = false
        this.all.add(roster)
        continue
      }
      const rosters = this.byTenant.get(roster.tenant)
      rosters?.delete(roster.capability)
      if (rosters?.size === 0) { this.byTenant.delete(roster.tenant) }
      this.parts.events.refuse('cached capabilities')
      this.parts.evicted(roster)
      return
    }
  }

  private prune (): void {
    const now = this.parts.clock.monotonic()
    if (now - this.prunedAt < PRUNE_EVERY) { return }
    this.prunedAt = now
    for (const [id, known] of this.providers) {
      if (this.parts.inUse(id) || (known.presence === 'online' && this.rostersOf(known.card).next().done !== true)) { continue }
      this.unlist(known)
      this.providers.delete(id)
    }
  }
}
