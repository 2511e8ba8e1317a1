import { GET_CARD } from '../../protocols/card.ts'
import { sleep } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import { placingDelay } from './advertiser.ts'
import { counts, openChecked } from './card-checks.ts'
import type { Roster } from './cache.ts'
import type { CheckParts } from './card-checks.ts'
import type { CapabilityDht, Hint } from './dht.ts'
import type { HubLink } from './hub-link.ts'
import type { Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'

/** When the last hub has only just gone, providers are still placing their records, so a search that finds none is repeated. */
const RECORDS_DUE = 2 * SECOND
const LONGEST_SEARCH = 30 * SECOND
const SEARCH_AGAIN = 200

interface DhtLookupParts extends CheckParts {
  clock: Clock
  hubLink: HubLink
  dht: CapabilityDht
}

/** Fills the cache with no hub: the DHT says who may provide, and each of those is asked for its card. */
export class DhtLookup {
  /** Where the DHT says that an agent is, while its card is being fetched. */
  readonly hints = new Map<string, Hint>()

  constructor (private readonly parts: DhtLookupParts) {}

  /** Calls `found` when a provider is in the roster. Resolves to whether any server answered. */
  async search (roster: Roster, found: () => void): Promise<boolean> {
    const { hubLink, clock, member } = this.parts
    let isFound = roster.offers.some(({ id }) => id === member.id)
    const search = async (): Promise<boolean> => this.ask(roster, () => {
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

  /** Asks an agent for its card, and caches it. Undefined if it does not give one. */
  async fetchCard (hint: Hint): Promise<Card | undefined> {
    const { member, cache } = this.parts
    this.hints.set(hint.id, hint)
    try {
      const card = openChecked(this.parts, hint.id, (await member.services.request(hint.id, GET_CARD, null)).card)
      if (card !== undefined) { cache.learn(card, 'online', cache.known(hint.id)?.stamp ?? 0, 'dht') }
      return card
    } catch {
      // A record outlives its provider.
      return undefined
    } finally {
      this.hints.delete(hint.id)
    }
  }

  private async ask (roster: Roster, found: () => void): Promise<boolean> {
    const { dht, hubLink } = this.parts
    if (hubLink.isRevoked) { return false }
    const fetch = async (hint: Hint): Promise<void> => {
      const card = await this.fetchCard(hint)
      if (card?.capabilities.has(roster.capability) === true && counts(this.parts, card, roster)) { found() }
    }
    const fetches: Array<Promise<void>> = []
    const answered = await dht.find(roster, hint => { fetches.push(fetch(hint)) })
    await Promise.all(fetches)
    return answered
  }
}
