import { readValues } from '../../protocols/broadcast/batch.ts'
import { Parcel } from '../../protocols/broadcast/envelope.ts'
import { FOLLOW, NEIGHBOURS } from '../../protocols/broadcast/services.ts'
import { matchesTopic, rootOf } from '../../protocols/broadcast/topic.ts'
import { sleep, waitUpTo } from '../../protocols/clock.ts'
import { DIAL_TIMEOUT, SECOND } from '../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../protocols/reach-error.ts'
import { Reception } from './reception.ts'
import { demand } from './rights.ts'
import type { Verdict } from './gossip.ts'
import type { Inbox } from './inbox.ts'
import type { TopicParts } from './parts.ts'
import type { Readable, Receiver } from './reception.ts'
import type { Envelope } from '../../protocols/broadcast/envelope.ts'
import type { Contact, Offer, Progress } from '../../protocols/broadcast/services.ts'
import type { CardSubscription } from '../../protocols/broadcast/topic.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { CallerInfo } from '../interface.ts'

const MAX_FEEDS = 8192
const FOLLOW_TRIES = 7

/** This agent's subscription to one pattern, which all its listeners to that pattern share. */
export class Tuner implements Receiver {
  readonly subscription: CardSubscription
  readonly inboxes = new Set<Inbox>()
  /** By feed. The one that was offered to longest ago is first. */
  private readonly receptions = new Map<string, Reception>()
  private readyAt?: number
  private isLinking = false
  private isClosed = false

  constructor (readonly pattern: string, private readonly parts: TopicParts) {
    this.subscription = { pattern, id: parts.random.bytes(9).toString('base64url') }
  }

  get age (): number {
    return this.readyAt === undefined ? 0 : this.parts.clock.monotonic() - this.readyAt
  }

  /** Call it once the subscription is on the card. Resolves when the publishers there are have heard of it. */
  async start (): Promise<void> {
    const { clock, events, gossip, listing } = this.parts
    if (this.isClosed) { return }
    gossip.join(this.pattern, (parcel, via) => this.judge(parcel, via))
    const following: Array<Promise<void>> = []
    await listing.search('publishers', rootOf(this.pattern), card => following.push(this.keepFollowing(card)), false).catch(err => {
      if (codeOf(err) === 'DENIED') { throw err }
      events.emit('warning', { code: 'UNREACHABLE', message: `some publishers may not know of the subscription to "${this.pattern}" until a hub is back: ${messageOf(err)}` })
    })
    await waitUpTo(clock, DIAL_TIMEOUT, Promise.all(following))
    this.readyAt = clock.monotonic()
  }

  close (): void {
    this.isClosed = true
    this.parts.gossip.leave(this.pattern)
    for (const inbox of this.inboxes) { inbox.close() }
    for (const reception of this.receptions.values()) { reception.close() }
  }

  async consider (offer: Offer, from: Credential): Promise<Progress> {
    const { gossip, events } = this.parts
    const envelopes = offer.envelopes.map(bytes => {
      const opened = this.open(new Parcel(bytes), from.id)
      if (opened?.signer === from.id && opened.feed === offer.feed) { return opened }
      if (opened !== undefined) { events.refuse('envelope', from.id) }
      throw new ReachError('DENIED', 'an envelope is not as its publisher signed it for this feed.')
    })
    gossip.unlinkOutdone(from.id)
    void this.link(offer.neighbours)
    const progress = await this.receptionFor(offer, from).consider(offer, envelopes)
    return { ...progress, meshed: gossip.mesh(this.pattern).length > 1 }
  }

  deliver ({ runs, values, count, skip }: Readable, { publisher, from }: Reception): void {
    for (const [{ topic }] of runs) {
      demand(this.parts.rights.toPublish(publisher, topic))
      if (topic !== this.pattern && !matchesTopic(this.pattern, topic)) { throw new Error('the topic is not of this feed') }
    }
    const size = values.length / count
    for (const inbox of [...this.inboxes]) {
      // Read anew for each, so that no listener sees another's changes.
      const data = readValues(values, count)
      let at = 0
      for (const [heading, length] of runs) {
        const info = Object.freeze({ ...heading, from })
        for (const end = at + length; at < end; at++) { if (at >= skip) { inbox.take(data[at], info, size) } }
      }
    }
  }

  lose (count: number | undefined, from: CallerInfo): void {
    for (const inbox of this.inboxes) { inbox.miss({ reason: 'lost', count, from }) }
  }

  askForRepair (publisher: string): void {
    this.follow({ id: publisher, addresses: [] }).catch(() => {})
  }

  private judge (parcel: Parcel, via: string): Verdict {
    const opened = this.open(parcel, via)
    if (opened === undefined) { return 'reject' }
    const reception = this.receptions.get(`${opened.signer}/${opened.feed}`)
    // Its publisher has not made an offer yet, and that will bring the envelope too.
    if (reception === undefined && !this.isForged(opened)) { return 'ignore' }
    if (reception === undefined || this.parts.rights.toTakePart(reception.publisher) !== undefined || reception.isReplay(opened)) {
      this.parts.events.refuse('envelope', via)
      return 'reject'
    }
    reception.take(opened)
    return 'accept'
  }

  private isForged ({ feed }: Envelope): boolean {
    return [...this.receptions.keys()].some(name => name.endsWith(`/${feed}`))
  }

  private open (parcel: Parcel, via: string): Envelope | undefined {
    try {
      return parcel.open()
    } catch {
      this.parts.events.refuse('envelope', via)
    }
  }

  private receptionFor ({ feed, start, late }: Offer, from: Credential): Reception {
    const name = `${from.id}/${feed}`
    const known = this.receptions.get(name)
    const reception = known ?? new Reception(from, start, this, this.parts)
    if (known === undefined && late) { this.lose(undefined, reception.from) }
    this.receptions.delete(name)
    this.receptions.set(name, reception)
    if (this.receptions.size > MAX_FEEDS) {
      const [[name, oldest]] = this.receptions
      oldest.close()
      this.receptions.delete(name)
    }
    return reception
  }

  private async link (neighbours: Contact[]): Promise<void> {
    const { gossip, member, messenger } = this.parts
    for (const peer of gossip.mesh(this.pattern)) { gossip.link(peer) }
    if (this.isLinking || gossip.mesh(this.pattern).length >= NEIGHBOURS) { return }
    this.isLinking = true
    await Promise.allSettled(neighbours.filter(({ id }) => id !== member.id).map(async neighbour => {
      await member.gate.greet(await messenger.connect(neighbour))
      gossip.link(neighbour.id)
    }))
    this.isLinking = false
  }

  private async follow (publisher: Contact): Promise<void> {
    const { listing, member, messenger } = this.parts
    await messenger.request(publisher, FOLLOW, { subscription: this.subscription, age: this.age, seq: listing.seq, addresses: member.addresses })
  }

  /** With no hub, a publisher has no other way to hear of the subscription. */
  private async keepFollowing (publisher: Contact): Promise<void> {
    const { clock, events, member } = this.parts
    const attempt = async (tries: number): Promise<void> => this.follow(publisher).catch(err => {
      const code = codeOf(err)
      if (code === 'DENIED' || code === 'OVERLOADED') { events.emit('warning', { code, message: `a publisher refused the subscription to "${this.pattern}": ${messageOf(err)}` }) }
      if (code === 'DENIED' || code === 'VERSION_MISMATCH' || tries === FOLLOW_TRIES) { return }
      sleep(clock, SECOND * 2 ** tries, member.stopped).then(async () => this.isClosed ? undefined : attempt(tries + 1), () => {})
    })
    return attempt(0)
  }
}
