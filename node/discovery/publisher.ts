import { GET_CARD, admitsTenant } from '../../protocols/card.ts'
import { ANY_CAPABILITY } from '../../protocols/catalog.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { JOIN, LEAVE, PUBLISH } from '../../protocols/directory.ts'
import { DIAL_TIMEOUT, SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { ROUTING_DOCUMENT, Vocabulary, routingRules } from '../../protocols/routing-rules.ts'
import { HUB_PATIENCE } from './hub-link.ts'
import type { Advertiser } from './advertiser.ts'
import type { HubLink } from './hub-link.ts'
import type { Extras, OwnCard } from './own-card.ts'
import type { CardTopics } from '../../protocols/broadcast/topic.ts'
import type { Capability, Card } from '../../protocols/card.ts'
import type { CardClaim } from '../../protocols/claim.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { z } from 'zod'

export interface PublisherParts {
  clock: Clock
  events: Events
  member: Member
  identity: Identity
  hubLink: HubLink
  advertiser: Advertiser
  card: OwnCard
  /** Tells this agent's own cache. */
  changed(card: Card): void
}

/** Makes this agent's card known: to its hub, in the DHT, and to any member that asks. */
export class Publisher {
  /** The card that the hub has. */
  private published?: Card
  private turn = 0
  private vocabulary = new Vocabulary()
  private last: Promise<unknown> = Promise.resolve()

  constructor (private readonly parts: PublisherParts) {
    parts.member.services.provide(GET_CARD, (_, from) => {
      const { credential, allowedTenants, signed } = parts.card.current
      if (parts.member.callee.isLeaving) { throw new ReachError('UNAVAILABLE', `"${credential.name}" is stopping.`) }
      if (!admitsTenant(credential, allowedTenants, from.tenant)) { throw new ReachError('DENIED', `this agent is closed to tenant "${from.tenant}".`) }
      return { card: signed }
    })
    parts.member.documents.follow(ROUTING_DOCUMENT, document => {
      const vocabulary = this.vocabulary = new Vocabulary(routingRules(document).vocabulary)
      for (const name of parts.card.names.filter(name => !vocabulary.allows(name))) {
        parts.events.emit('warning', { code: 'INVALID_CONFIG', message: `hubs no longer list a capability of this agent: ${vocabulary.objection(name)}` })
      }
    })
  }

  /** Throws at once if the network refuses the name, or the card has no room. The promise resolves once others can find it. */
  add (capability: Capability): Promise<void> {
    if (!this.vocabulary.allows(capability.name)) {
      throw new ReachError('INVALID_CONFIG', this.vocabulary.objection(capability.name), { details: { near: this.vocabulary.nearest(capability.name) } })
    }
    this.parts.card.add(capability)
    return this.announce([capability.name], `"${capability.name}" is provided`)
  }

  /** Resolves once others can find what was added. */
  async setTopics (topics: CardTopics): Promise<void> {
    return this.set({ topics }, 'a topic is in use')
  }

  async setClaims (claims: CardClaim[]): Promise<void> {
    return this.set({ claims }, 'a name is claimed')
  }

  private async set (change: Extras, what: string): Promise<void> {
    const { card, advertiser } = this.parts
    const before = new Set(card.names)
    card.set(change)
    const added = card.names.filter(name => !before.delete(name))
    await Promise.all([this.announce(added, what), ...[...before].map(async name => advertiser.withdraw(this.interest(name)))])
  }

  markUnwell (name: string, isUnwell: boolean): void {
    if (this.parts.card.markUnwell(name, isUnwell)) { void this.publish() }
  }

  get seq (): number {
    return this.parts.card.current.seq
  }

  async remove (name: string): Promise<void> {
    const { card, advertiser, clock } = this.parts
    card.remove(name)
    await advertiser.withdraw(this.interest(name))
    await waitUpTo(clock, DIAL_TIMEOUT, this.publish())
  }

  /** Resolves to the revocations that the hub holds. */
  async join (hub: string): Promise<Uint8Array[]> {
    const { card, member, clock, hubLink } = this.parts
    const shown = card.current
    const ask = async (above = 0): Promise<z.output<typeof JOIN.reply>> => {
      // The clock carries the count across restarts. If it went back, the hub says so.
      this.turn = Math.max(this.turn + 1, above + 1, Math.floor(clock.now()))
      return member.services.request(hub, JOIN, { card: shown.signed, turn: this.turn, leaving: member.callee.isLeaving, dht: true }, { timeout: HUB_PATIENCE })
    }
    const first = await ask()
    const { seq, revocations, documents, members, retryAbove } = first.retryAbove === undefined ? first : await ask(first.retryAbove)
    if (retryAbove !== undefined) { throw new ReachError('UNAVAILABLE', 'another process is joining with this agent\'s key. Give each a dataDir of its own, and copy none.') }
    hubLink.members = members
    if (seq > shown.seq) { card.touch(seq) }
    this.published = shown
    await member.trade.level(hub, documents)
    while (this.published !== card.current) { await this.send(async request => member.services.request(hub, PUBLISH, request, { timeout: HUB_PATIENCE })) }
    return revocations
  }

  get provided (): Interest[] {
    const { names } = this.parts.card
    return (names.length === 0 ? [] : [ANY_CAPABILITY, ...names]).map(name => this.interest(name))
  }

  /** Resolves to whether a hub has the card as it is now. Changes that come while one is on its way leave together. */
  async publish (): Promise<boolean> {
    const { hubLink, card, changed } = this.parts
    const turn = this.last.then(async () => {
      if (this.published !== card.current) { changed(card.current) }
      if (hubLink.hub === undefined) { return false }
      if (this.published !== card.current) { await this.send(async request => hubLink.ask(PUBLISH, request)) }
      return true
    }).catch(() => false)
    this.last = turn
    return turn
  }

  /** The agent's addresses have changed. */
  async moved (): Promise<boolean> {
    this.parts.card.touch()
    this.parts.advertiser.moved()
    return this.publish()
  }

  async leave (): Promise<void> {
    const { events, hubLink: { hub }, member } = this.parts
    if (hub === undefined) { return }
    const lost = new AbortController()
    const stopListening = events.on('hub', ({ id }) => { if (id === hub) { lost.abort() } })
    // If the hub does not hear this, it sees the connection close.
    await member.services.request(hub, LEAVE, null, { timeout: SECOND, signal: lost.signal }).catch(() => {})
    stopListening()
  }

  private async announce (names: string[], what: string): Promise<void> {
    const { clock, advertiser, events, hubLink } = this.parts
    const place = async (): Promise<boolean> => !(await Promise.all(names.map(async name => advertiser.place(this.interest(name))))).includes(false)
    const inDht = hubLink.aloneSince === undefined ? undefined : place()
    advertiser.review()
    const atHub = this.publish().then(async done => done || hubLink.connect().then(async () => this.publish()))
    let found = false
    // While there is a hub, callers ask it and not the DHT.
    await waitUpTo(clock, HUB_PATIENCE, hubLink.heed(atHub, DIAL_TIMEOUT).then(async done => { found = done || await (inDht ?? place()) || await atHub }))
    if (hubLink.isRevoked && hubLink.failure !== undefined) { throw hubLink.failure }
    if (!found) { events.emit('warning', { code: 'UNREACHABLE', message: `${what}, but nobody can find it until a hub is back.` }) }
  }

  private async send (deliver: (request: { card: Buffer }) => Promise<unknown>): Promise<void> {
    const card = this.parts.card.current
    await deliver({ card: card.signed })
    this.published = card
  }

  private interest (capability: string): Interest {
    return { tenant: this.parts.identity.credential.tenant, capability }
  }
}
