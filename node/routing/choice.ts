import { isDeepStrictEqual } from 'node:util'
import type { Link } from '../../protocols/call/link.ts'
import type { Card } from '../../protocols/card.ts'
import type { Offer, Roster } from '../discovery/cache.ts'

/** What a caller asks of a provider, beyond the capability. */
export interface Selection {
  to?: string
  where?: Record<string, unknown>
}

export interface Links {
  link(peer: string): Link | undefined
}

export function matches (offer: Offer, { to, where }: Selection): boolean {
  if (to !== undefined && to !== offer.name && to !== offer.id) { return false }
  return where === undefined || Object.entries(where).every(([name, value]) => isDeepStrictEqual(offer.capability.attributes?.[name], value))
}

/** Direct contact overrides a hub's verdict. */
export function isPresent (offer: Offer, link: Link | undefined): boolean {
  return offer.known.presence === 'online' || link?.inContact === true
}

/**
 * Takes providers in turn, and of two neighbours the one with fewer of our calls waiting.
 * One that is in trouble is chosen only when no other is left, and is probed meanwhile.
 */
export function choose (roster: Roster, selection: Selection, links: Links, tried?: Set<Card>): Offer | undefined {
  const { offers, cursor } = roster
  let first: Offer | undefined
  let firstLoad = 0
  let troubled: Offer | undefined
  for (let step = 1; step <= offers.length; step++) {
    const index = (cursor + step) % offers.length
    const offer = offers[index]
    const link = links.link(offer.id)
    if (!isPresent(offer, link) || !matches(offer, selection) || tried?.has(offer.card) === true) { continue }
    if (link?.isHealthy === false) {
      link.probe()
      troubled ??= offer
    } else if (first === undefined) {
      first = offer
      firstLoad = link?.load ?? 0
      roster.cursor = index
    } else {
      return (link?.load ?? 0) < firstLoad ? offer : first
    }
  }
  return first ?? troubled
}
