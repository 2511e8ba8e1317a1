import { ROLL_CALL } from '../../protocols/broadcast/services.ts'
import { keysToSearch } from '../../protocols/broadcast/topic.ts'
import type { CardSubscription, CardTopics, Side } from '../../protocols/broadcast/topic.ts'
import type { Card } from '../../protocols/card.ts'
import type { Known, Roster } from '../discovery/cache.ts'
import type { Discovery } from '../discovery/discovery.ts'
import type { Member } from '../member/member.ts'

export interface Named {
  id: string
  name: string
}

/**
 * Topics in the directory. Each side puts itself on its card first, and then looks for the other,
 * so of a publisher and a subscriber that start at once, at least one finds the other.
 */
export class Listing {
  private readonly topics: CardTopics = { subscriptions: [], roots: [] }

  constructor (private readonly discovery: Discovery, private readonly member: Member, private readonly tenant: string) {}

  /** The sequence number of this agent's card as it is now. */
  get seq (): number {
    return this.discovery.publisher.seq
  }

  /** Resolves once others can find it. */
  async show (change: Partial<CardTopics>): Promise<void> {
    return this.discovery.publisher.setTopics({ ...Object.assign(this.topics, change) })
  }

  /** Reports each card of that side, now and as hubs push them. Rejects if nobody could be asked. */
  async search (side: Side, root: string, found: (card: Card) => void, watch: boolean): Promise<void> {
    const { cache, finder } = this.discovery
    const report = ({ card, presence }: Known): void => { if (presence === 'online') { found(card) } }
    const rosters = keysToSearch(side, root).map((key): Roster => cache.rosterFor(this.tenant, key))
    try {
      await Promise.all(rosters.map(async roster => finder.lookUp(Object.assign(roster, { used: true, onListed: watch ? report : undefined }))))
    } finally {
      for (const known of new Set(rosters.flatMap(({ offers }) => offers.map(({ known }) => known)))) { report(known) }
    }
  }

  /** Whether a card later than `seq` is known, and is without the subscription. */
  hasEnded (peer: string, { id }: CardSubscription, seq: number): boolean {
    const card = this.discovery.cache.known(peer)?.card
    return card !== undefined && card.seq > seq && card.topics?.subscriptions.some(other => other.id === id) !== true
  }

  presence (peer: string): ReturnType<Discovery['presence']> {
    return this.discovery.presence(peer)
  }

  /** Who should confirm a broadcast. Undefined if no hub says. */
  async rollCall (topic: string, all: boolean, timeout: number): Promise<Named[] | undefined> {
    const { hub } = this.discovery.hubLink
    return hub === undefined ? undefined : this.member.services.request(hub, ROLL_CALL, { topic, all }, { timeout }).catch(() => undefined)
  }
}
