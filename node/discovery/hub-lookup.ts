import { CHANGED, WATCH } from '../../protocols/directory.ts'
import { retiredBy } from '../../protocols/membership/retirement.ts'
import { openChecked } from './card-checks.ts'
import { HUB_PATIENCE } from './hub-link.ts'
import type { Roster } from './cache.ts'
import type { CheckParts } from './card-checks.ts'
import type { HubLink } from './hub-link.ts'
import type { Interest, Listing } from '../../protocols/directory.ts'
import type { z } from 'zod'

/** A hub that is `settling` may not know of every provider yet. */
type Answer = 'answered' | 'settling' | 'silent'

interface HubLookupParts extends CheckParts {
  hubLink: HubLink
}

/** Fills the cache from the hub, which from then on pushes the changes. */
export class HubLookup {
  private dropped: Interest[] = []
  /** The hub whose stamps the cache holds. */
  private source?: string

  constructor (private readonly parts: HubLookupParts) {
    parts.member.services.provideToHubs(CHANGED, ({ listings, revocations }, from) => {
      this.revoke(revocations)
      if (from.id === this.source) { this.apply(listings) }
    })
    parts.member.documents.onChange(({ name }) => {
      if (retiredBy(name) !== undefined) { parts.cache.strikeAll(({ credential }) => parts.identity.trust.isVoid(credential)) }
    })
  }

  /** If the hub is lost meanwhile, the next one is asked. */
  async ask (rosters: Roster[]): Promise<Answer> {
    const { hubLink } = this.parts
    for (let tries = 0; tries < 2; tries++) {
      await hubLink.connect()
      if (hubLink.hub === undefined) { break }
      const answer = await this.watch(rosters, async request => hubLink.ask(WATCH, request)).catch(() => undefined)
      if (answer !== undefined) { return answer }
    }
    return 'silent'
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
      const opened = card === undefined ? undefined : openChecked(this.parts, id, card)
      if (opened === undefined) { cache.strike(id) } else { cache.learn(opened, presence, stamp, 'hub') }
      cache.rate(id, ratings)
      if (presence === 'suspect') { member.caller.link(id)?.doubt() }
    }
  }
}
