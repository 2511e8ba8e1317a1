import { waitUpTo } from '../protocols/clock.ts'
import { TELL } from '../protocols/federation.ts'
import { hubDocument, listedHubs } from '../protocols/hubs.ts'
import { SECOND } from '../protocols/limits.ts'
import { denial } from '../protocols/membership/trust.ts'
import { RETIRED } from './authority.ts'
import { Feed } from './feed.ts'
import type { Actor } from './access/actor.ts'
import type { Entry } from './directory.ts'
import type { FeedParts } from './feed.ts'
import type { HubReport } from './interface.ts'
import type { Press } from './press.ts'
import type { Revoked, Roll } from './roll.ts'
import type { HubAddress } from '../protocols/membership/invite.ts'
import type { Trust } from '../protocols/membership/trust.ts'
import type { Vote } from '../protocols/ratings.ts'
import type { z } from 'zod'

/** How long an answer to a member waits for the other hubs. A silent one must not hold up a failover. */
const SHARE_WAIT = 400

export interface FederationParts extends FeedParts {
  trust: Trust
  roll: Roll
  press: Press
  actor: Actor
  /** Another hub has revoked these. */
  revoked(members: Revoked[]): void
  voted(vote: Vote): void
}

/** This hub among the others. None leads: each tells every other what it knows, and all merge by the same rules. */
export class Federation {
  private readonly feeds = new Map<string, Feed>()
  /** The hubs that have told this one all that they know, since it started. */
  private readonly level = new Map<string, PromiseWithResolvers<void>>()
  private running = false

  constructor (private readonly parts: FederationParts) {
    const { member, journal } = parts
    member.services.provideToHubs(TELL, (news, from) => {
      if (parts.trust.isRevoked(from.id)) { throw denial('stranger', 'a revoked hub shares no directory.') }
      return parts.actor.as(`hub/${from.id}`, () => this.hear(news, from.id))
    })
    member.documents.onChange(() => { this.link() })
    // A hub that was killed shows at once, and not at the next beat.
    member.stack.libp2p.addEventListener('peer:disconnect', ({ detail }) => {
      const feed = this.feeds.get(detail.toString())
      if (feed?.isUp === true) { feed.wake() }
    })
    journal.onNote = () => {
      for (const feed of this.feeds.values()) { if (feed.isUp) { feed.wake() } }
    }
  }

  /** The other hubs that this one is in touch with. */
  get linked (): string[] {
    return [...this.feeds.values()].filter(({ isUp }) => isUp).map(({ hub }) => hub)
  }

  get others (): HubAddress[] {
    const { member } = this.parts
    return listedHubs(member.documents.all).filter(({ id, addresses }) => id !== member.id && addresses.length > 0)
  }

  get reports (): HubReport[] {
    return this.others.map(hub => ({ ...hub, connected: this.feeds.get(hub.id)?.isUp === true }))
  }

  /** Catches up with the hubs that answer soon, and tells the network where this one is. A new hub must first hear out its `sponsor`. */
  async start (sponsor?: { id: string, patience(heard: Promise<void>): Promise<void> }): Promise<void> {
    const { member, press, platform } = this.parts
    this.running = true
    this.link()
    await sponsor?.patience(this.heardOut(sponsor.id).promise)
    await waitUpTo(platform.clock, SECOND, Promise.all([...this.feeds.values()].map(async feed => {
      await feed.tried.promise
      if (feed.isUp) { await this.heardOut(feed.hub).promise }
    })))
    await press.publish(hubDocument(member.id), { addresses: member.addresses })
  }

  /** One of this hub's own members has changed. */
  share (entry: Entry, withCard: boolean): void {
    for (const feed of this.feeds.values()) { feed.owe(entry, withCard) }
  }

  /** Resolves once the hubs that answer know all that this one does. */
  async flush (): Promise<void> {
    const { clock } = this.parts.platform
    const prompt = [...this.feeds.values()].filter(({ isUp, sentAt = Infinity }) => isUp && clock.monotonic() - sentAt < SHARE_WAIT)
    if (prompt.length > 0) { await waitUpTo(clock, SHARE_WAIT, Promise.all(prompt.map(async feed => feed.flush()))) }
  }

  /** Stops telling a retired hub, or anyone if it is this one. */
  retire (hub: string): void {
    if (hub === this.parts.member.id) {
      this.stop()
      this.parts.events.emit('warning', { code: 'DENIED', message: RETIRED })
    }
    this.feeds.get(hub)?.stop()
    this.feeds.delete(hub)
  }

  stop (): void {
    this.running = false
    for (const feed of this.feeds.values()) { feed.stop() }
  }

  private link (hubs = this.others.map(({ id }) => id)): void {
    for (const hub of hubs) {
      if (this.running && !this.feeds.has(hub)) { this.feeds.set(hub, new Feed(this.parts, hub)) }
    }
  }

  private heardOut (hub: string): PromiseWithResolvers<void> {
    const level = this.level.get(hub) ?? Promise.withResolvers()
    this.level.set(hub, level)
    return level
  }

  private hear ({ fresh, facts, cursor, sightings, level, documents }: z.output<typeof TELL.request>, hub: string): z.input<typeof TELL.reply> {
    const { directory, journal, roll, member, revoked } = this.parts
    this.link([hub])
    // It may be a hub that cannot be dialled, or one that was down.
    if (fresh && this.feeds.get(hub)?.isUp === false) { this.feeds.get(hub)?.wake() }
    member.trade.level(hub, documents).catch(() => {})
    if (!directory.heardFrom(hub, fresh)) { return { cursor: 0, wanted: [], lost: true } }
    for (const fact of facts) { if (fact.kind === 'vote') { this.parts.voted(fact) } }
    if (facts.length > 0) { revoked(roll.merge(facts, hub, () => { journal.advance(hub, cursor) })) }
    const wanted = sightings.filter(sighting => !directory.merge(sighting, hub)).map(({ id }) => id)
    if (level && wanted.length === 0) { this.heardOut(hub).resolve() }
    return { cursor: fresh ? journal.cursorOf(hub) : cursor, wanted, lost: false }
  }
}
