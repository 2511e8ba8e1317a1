import { GET_CARD, admitsTenant } from '../../protocols/card.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { JOIN, LEAVE, PUBLISH } from '../../protocols/directory.ts'
import { DIAL_TIMEOUT, SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { HUB_PATIENCE } from './hub-link.ts'
import type { CapabilityDht } from './dht.ts'
import type { HubLink } from './hub-link.ts'
import type { OwnCard } from './own-card.ts'
import type { Capability, Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'

export interface PublisherParts {
  clock: Clock
  events: Events
  member: Member
  identity: Identity
  hubLink: HubLink
  dht: CapabilityDht
  card: OwnCard
  /** Tells this agent's own cache. */
  changed(card: Card): void
}

/** Makes this agent's card known: to its hub, in the DHT, and to any member that asks. */
export class Publisher {
  /** The card that the hub has. */
  private published?: Card
  private last: Promise<unknown> = Promise.resolve()

  constructor (private readonly parts: PublisherParts) {
    parts.member.services.provide(GET_CARD, (_, from) => {
      const { credential, allowedTenants, signed } = parts.card.current
      if (parts.member.callee.isLeaving) { throw new ReachError('UNAVAILABLE', `"${credential.name}" is stopping.`) }
      if (!admitsTenant(credential, allowedTenants, from.tenant)) { throw new ReachError('DENIED', `this agent is closed to tenant "${from.tenant}".`) }
      return { card: signed }
    })
  }

  /** Throws at once if the card has no room. The promise resolves once others can find it. */
  add (capability: Capability): Promise<void> {
    this.parts.card.add(capability)
    return this.announce(capability.name)
  }

  async remove (name: string): Promise<void> {
    const { card, dht, clock } = this.parts
    card.remove(name)
    await dht.withdraw(this.interest(name))
    await waitUpTo(clock, DIAL_TIMEOUT, this.publish())
  }

  /** Resolves to the revocations that the hub holds. */
  async join (hub: string): Promise<Uint8Array[]> {
    const { card, member } = this.parts
    const shown = card.current
    const { seq, revocations, documents } = await member.services.request(hub, JOIN, { card: shown.signed, leaving: member.callee.isLeaving }, { timeout: HUB_PATIENCE })
    if (seq > shown.seq) { card.touch(seq) }
    this.published = shown
    await member.trade.level(hub, documents)
    while (this.published !== card.current) { await this.send(hub) }
    return revocations
  }

  /** A hub keeps DHT records in memory, so one that was away has lost them. */
  advertiseAll (): void {
    for (const name of this.parts.card.names) { void this.parts.dht.advertise(this.interest(name)) }
  }

  /** Resolves to whether a hub has the card as it is now. Changes that come while one is on its way leave together. */
  async publish (): Promise<boolean> {
    const { hubLink, card, changed } = this.parts
    const turn = this.last.then(async () => {
      if (this.published !== card.current) { changed(card.current) }
      const { hub } = hubLink
      if (hub === undefined) { return false }
      if (this.published !== card.current) { await this.send(hub) }
      return true
    }).catch(err => {
      hubLink.lose(err)
      return false
    })
    this.last = turn
    return turn
  }

  /** The agent's addresses have changed. */
  async moved (): Promise<boolean> {
    this.parts.card.touch()
    this.advertiseAll()
    return this.publish()
  }

  async leave (): Promise<void> {
    const { hubLink, member } = this.parts
    const { hub } = hubLink
    // If the hub does not hear this, it sees the connection close.
    if (hub !== undefined) { await member.services.request(hub, LEAVE, null, { timeout: SECOND }).catch(() => {}) }
  }

  private async announce (name: string): Promise<void> {
    const { clock, dht, events, hubLink } = this.parts
    const inDht = dht.advertise(this.interest(name))
    const atHub = this.publish().then(async done => done || hubLink.connect().then(async () => this.publish()))
    let found = false
    // While there is a hub, callers ask it and not the DHT.
    await waitUpTo(clock, HUB_PATIENCE, atHub.then(async done => { found = done || await inDht }))
    if (hubLink.isRevoked && hubLink.failure !== undefined) { throw hubLink.failure }
    if (!found) { events.emit('warning', { code: 'UNREACHABLE', message: `"${name}" is provided, but nobody can find it until a hub is back.` }) }
  }

  private async send (hub: string): Promise<void> {
    const card = this.parts.card.current
    await this.parts.member.services.request(hub, PUBLISH, { card: card.signed }, { timeout: HUB_PATIENCE })
    this.published = card
  }

  private interest (capability: string): Interest {
    return { tenant: this.parts.identity.credential.tenant, capability }
  }
}
