import { isTopicKey } from '../../protocols/broadcast/topic.ts'
import { GET_CARD, openCard } from '../../protocols/card.ts'
import { sleep, waitUpTo } from '../../protocols/clock.ts'
import { CHANGED, WATCH } from '../../protocols/directory.ts'
import { SECOND } from '../../protocols/limits.ts'
import { retiredBy } from '../../protocols/membership/retirement.ts'
import { denial } from '../../protocols/membership/trust.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { placingDelay } from './advertiser.ts'
import { HUB_PATIENCE } from './hub-link.ts'
import type { Cache, Roster } from './cache.ts'
import type { CapabilityDht, Hint } from './dht.ts'
import type { HubLink } from './hub-link.ts'
import type { Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest, Listing } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { z } from 'zod'

/** How long a call waits on its hub before the DHT is asked too. */
const HUB_HEAD_START = SECOND
/** How much longer it waits on the hub before the DHT's word is taken. */
const HUB_SILENCE = 2 * SECOND
/** When the last hub has only just gone, providers are still placing their records, so a search that finds none is repeated. */
const RECORDS_DUE = 2 * SECOND
const LONGEST_SEARCH = 30 * SECOND
const SEARCH_AGAIN = 200
const SEARCHES_AT_ONCE = 64

/** A hub that is `settling` may not know of every provider yet. */
type Answer = 'answered' | 'settling' | 'silent'

export interface FinderParts {
  clock: Clock
  events: Events
  member: Member
  identity: Identity
  hubLink: HubLink
  dht: CapabilityDht
  cache: Cache
  ownCard(): Card
}

/** Fills the cache: from the hub, which then pushes changes, or else from the DHT. */
export class Finder {
  /** Where the DHT says that an agent is, while its card is being fetched. */
  readonly hints = new Map<string, Hint>()
  private readonly lookups = new Map<Roster, Promise<void>>()
  private dropped: Interest[] = []
  /** The hub whose stamps the cache holds. */
  private source?: string

  constructor (private readonly parts: FinderParts) {
    parts.member.services.provideToHubs(CHANGED, ({ listings, revocations }, from) => {
      this.revoke(revocations)
      if (from.id === this.source) { this.apply(listings) }
    })
    parts.member.documents.onChange(({ name }) => {
      if (retiredBy(name) !== undefined) { parts.cache.strikeAll(({ credential }) => parts.identity.trust.isVoid(credential)) }
    })
  }

  /** Brings a roster up to date. Rejects if nobody could be asked. */
  async lookUp (roster: Roster): Promise<void> {
    let lookup = this.lookups.get(roster)
    if (lookup === undefined) {
      lookup = this.search(roster).finally(() => {
        roster.looked = true
        this.lookups.delete(roster)
      })
      this.lookups.set(roster, lookup)
    }
    return lookup
  }

  /** As `lookUp`, with one request if a hub is there. Otherwise each is a search of its own, and only so many run at once. */
  async lookUpAll (rosters: Roster[]): Promise<void> {
    if (this.parts.hubLink.hub !== undefined && await this.askHub(rosters) === 'answered') { return }
    for (let at = 0; at < rosters.length; at += SEARCHES_AT_ONCE) { await Promise.all(rosters.slice(at, at + SEARCHES_AT_ONCE).map(async roster => this.lookUp(roster))) }
  }

  /** Watches again, on a hub that was just joined, all that is cached. */
  async rejoin (hub: string): Promise<void> {
    const { cache, member } = this.parts
    this.source = hub
    this.dropped = []
    cache.resetStamps()
    if (cache.rosters.length > 0) { await this.watch(cache.rosters, async request => member.services.request(hub, WATCH, request, { timeout: HUB_PATIENCE })) }
  }

  /** The hub is told with the next lookup. */
  unwatch ({ tenant, capability }: Interest): void {
    if (this.parts.hubLink.hub !== undefined) { this.dropped.push({ tenant, capability }) }
  }

  revoke (revocations: Uint8Array[]): void {
    const { member, identity, cache } = this.parts
    for (const signed of revocations) {
      const revocation = member.revoke(signed)
      if (revocation === undefined) { continue }
      cache.strike(revocation.id)
      identity.remember(revocation)
    }
  }

  /** Asks an agent for its card, and caches it. Undefined if it does not give one. */
  async fetchCard (hint: Hint): Promise<Card | undefined> {
    const { member, cache } = this.parts
    this.hints.set(hint.id, hint)
    try {
      const card = this.open(hint.id, (await member.services.request(hint.id, GET_CARD, null)).card)
      if (card !== undefined) { cache.learn(card, 'online', cache.known(hint.id)?.stamp ?? 0, 'dht') }
      return card
    } catch {
      // A record outlives its provider.
      return undefined
    } finally {
      this.hints.delete(hint.id)
    }
  }

  private async search (roster: Roster): Promise<void> {
    const { hubLink, cache, clock, ownCard } = this.parts
    cache.learn(ownCard(), 'online', 0)
    let answered = false
    const fromHub = this.askHub([roster]).then(answer => {
      answered = answer === 'answered' || (answer === 'settling' && roster.offers.some(({ known, card }) => known.presence === 'online' && this.counts(card, roster)))
      return answer !== 'silent'
    })
    if (hubLink.aloneSince === undefined) { await waitUpTo(clock, HUB_HEAD_START, fromHub) }
    if (answered) { return }

    const enough = Promise.withResolvers<void>()
    let settled = false
    const finish = (): void => {
      settled = true
      enough.resolve()
    }
    const hadHub = hubLink.aloneSince === undefined
    void fromHub.then(() => { if (answered) { finish() } })
    void Promise.all([hubLink.heed(fromHub, HUB_SILENCE), this.searchDht(roster, finish)]).then(async ([hubSpoke, dhtSpoke]) => {
      // A provider that the hub listed just before it fell silent has placed its record since.
      if (settled || hubSpoke || (hadHub ? await this.searchDht(roster, finish) : dhtSpoke)) { enough.resolve() }
      enough.reject(hubLink.isRevoked
        ? hubLink.failure
        : new ReachError('UNREACHABLE', `cannot look up "${roster.capability}": no DHT server answered, and ${hubLink.failure?.message ?? 'neither did the hub.'}`))
    })
    return enough.promise
  }

  /** If the hub is lost meanwhile, the next one is asked. */
  private async askHub (rosters: Roster[]): Promise<Answer> {
    const { hubLink } = this.parts
    for (let tries = 0; tries < 2; tries++) {
      await hubLink.connect()
      if (hubLink.hub === undefined) { break }
      const answer = await this.watch(rosters, async request => hubLink.ask(WATCH, request)).catch(() => undefined)
      if (answer !== undefined) { return answer }
    }
    return 'silent'
  }

  private async watch (rosters: Roster[], ask: (request: z.input<typeof WATCH.request>) => Promise<z.output<typeof WATCH.reply>>): Promise<Answer> {
    const { member, cache } = this.parts
    const add = rosters.map(({ tenant, capability }) => ({ tenant, capability }))
    const { stamp, listings, near, settling } = await ask({ add, remove: this.dropped.splice(0) })
    // They hold as of the reply, which may be later than a verdict drawn from an earlier one.
    this.apply(listings.map(listing => ({ ...listing, stamp })))
    const listed = new Set(listings.map(({ id }) => id))
    for (const roster of rosters) {
      roster.near = near
      for (const { id } of roster.offers) {
        if (!listed.has(id) && id !== member.id) { cache.judge(id, 'offline', stamp) }
      }
    }
    return settling ? 'settling' : 'answered'
  }

  private apply (listings: Listing[]): void {
    const { cache, member } = this.parts
    for (const { id, presence, stamp, card, ratings } of listings) {
      if (id === member.id) { continue }
      const opened = card === undefined ? undefined : this.open(id, card)
      if (opened === undefined) { cache.strike(id) } else { cache.learn(opened, presence, stamp, 'hub') }
      cache.rate(id, ratings)
      if (presence === 'suspect') { member.caller.link(id)?.doubt() }
    }
  }

  /** Calls `found` when a provider is in the roster. Resolves to whether any server answered. */
  private async searchDht (roster: Roster, found: () => void): Promise<boolean> {
    const { hubLink, clock, member } = this.parts
    let isFound = roster.offers.some(({ id }) => id === member.id)
    const search = async (): Promise<boolean> => this.askDht(roster, () => {
      isFound = true
      found()
    })
    const giveUpAt = clock.monotonic() + LONGEST_SEARCH
    const dueAt = (): number => Math.min(giveUpAt, (hubLink.aloneSince ?? -Infinity) + RECORDS_DUE + placingDelay(hubLink.members, 1))
    // By when the last search began: a slow one may have asked before the record was there.
    let searchedAt = clock.monotonic()
    const isEarly = (): boolean => !isFound && !hubLink.isRevoked && searchedAt < dueAt()
    let answered = await search()
    for (let wait = SEARCH_AGAIN; isEarly(); wait *= 1.5) {
      if (!await sleep(clock, Math.min(wait, dueAt() - clock.monotonic()), member.stopped).then(() => true, () => false)) { break }
      searchedAt = clock.monotonic()
      answered = await search()
    }
    return answered || isFound
  }

  private async askDht (roster: Roster, found: () => void): Promise<boolean> {
    const { dht, hubLink } = this.parts
    if (hubLink.isRevoked) { return false }
    const fetch = async (hint: Hint): Promise<void> => {
      const card = await this.fetchCard(hint)
      if (card?.capabilities.has(roster.capability) === true && this.counts(card, roster)) { found() }
    }
    const fetches: Array<Promise<void>> = []
    const answered = await dht.find(roster, hint => { fetches.push(fetch(hint)) })
    await Promise.all(fetches)
    return answered
  }

  /** A member that only poses as a provider must not end the search for a real one. */
  private counts ({ credential }: Card, { capability }: Roster): boolean {
    return isTopicKey(capability) || this.parts.member.policy.current.mayProvide(credential, capability)
  }

  /** A card that does not hold up is counted and left out, whoever passed it on. */
  private open (id: string, signed: Uint8Array): Card | undefined {
    const { cache, identity, events } = this.parts
    const cached = cache.known(id)?.card
    try {
      const card = cached?.signed.equals(signed) === true ? cached : openCard(signed, identity.trust)
      if (card.id !== id) { throw denial('stranger', 'the card is another agent\'s.') }
      identity.trust.checkNotVoid(card.credential)
      return card
    } catch {
      events.refuse('card', id)
      return undefined
    }
  }
}
