import { waitUpTo } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { counts } from './card-checks.ts'
import type { Roster } from './cache.ts'
import type { CheckParts } from './card-checks.ts'
import type { DhtLookup } from './dht-lookup.ts'
import type { HubLink } from './hub-link.ts'
import type { HubLookup } from './hub-lookup.ts'
import type { Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'

/** How long a call waits on its hub before the DHT is asked too. */
const HUB_HEAD_START = SECOND
/** How much longer it waits on the hub before the DHT's word is taken. */
const HUB_SILENCE = 2 * SECOND
const SEARCHES_AT_ONCE = 64

interface FinderParts extends CheckParts {
  clock: Clock
  hubLink: HubLink
  hubLookup: HubLookup
  dhtLookup: DhtLookup
  ownCard(): Card
}

/** Decides whom a lookup asks, and when it is done: the hub first, and the DHT if that is slow or gone. */
export class Finder {
  private readonly lookups = new Map<Roster, Promise<void>>()

  constructor (private readonly parts: FinderParts) {}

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
    if (this.parts.hubLink.hub !== undefined && await this.parts.hubLookup.ask(rosters) === 'answered') { return }
    for (let at = 0; at < rosters.length; at += SEARCHES_AT_ONCE) { await Promise.all(rosters.slice(at, at + SEARCHES_AT_ONCE).map(async roster => this.lookUp(roster))) }
  }

  private async search (roster: Roster): Promise<void> {
    const { hubLink, dhtLookup, cache, clock, ownCard } = this.parts
    cache.learn(ownCard(), 'online', 0)
    let answered = false
    const fromHub = this.parts.hubLookup.ask([roster]).then(answer => {
      answered = answer === 'answered' || (answer === 'settling' && roster.offers.some(({ known, card }) => known.presence === 'online' && counts(this.parts, card, roster)))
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
    void Promise.all([hubLink.heed(fromHub, HUB_SILENCE), dhtLookup.search(roster, finish)]).then(async ([hubSpoke, dhtSpoke]) => {
      // A provider that the hub listed just before it fell silent has placed its record since.
      if (settled || hubSpoke || (hadHub ? await dhtLookup.search(roster, finish) : dhtSpoke)) { enough.resolve() }
      enough.reject(hubLink.isRevoked
        ? hubLink.failure
        : new ReachError('UNREACHABLE', `cannot look up "${roster.capability}": no DHT server answered, and ${hubLink.failure?.message ?? 'neither did the hub.'}`))
    })
    return enough.promise
  }
}
