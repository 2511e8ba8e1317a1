import { AGE, FOLLOW } from '../../protocols/broadcast/services.ts'
import { hasWildcard, matchesTopic } from '../../protocols/broadcast/topic.ts'
import { sleep } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError, codeOf } from '../../protocols/reach-error.ts'
import { BoundedMap } from '../bounded-map.ts'
import { Feed } from './feed.ts'
import { Follower } from './follower.ts'
import { Recent } from './recent.ts'
import { demand } from './rights.ts'
import type { Subscriber } from './follower.ts'
import type { Holdings } from './history.ts'
import type { TopicParts } from './parts.ts'
import type { Contact } from '../../protocols/broadcast/services.ts'
import type { CardSubscription } from '../../protocols/broadcast/topic.ts'
import type { Card } from '../../protocols/card.ts'

const MAX_FOLLOWERS = 131_072
/** Twice what a card holds, since those that have ended are noticed late. */
const MAX_FOR_ONE_PEER = 2000
const MAX_SUSPENDED = 4096
const AGE_TRIES = 6

/** The subscriptions that this publisher knows of, and a feed for each of their patterns. */
export class Audience {
  readonly recent = new Recent()
  readonly holdings: Holdings = { unsent: 0, kept: 0 }
  /** Questions to subscribers that were found late, by subscription. */
  readonly inquiries = new Map<string, Promise<void>>()
  private readonly feeds = new Map<string, Feed>()
  private readonly wild = new Set<Feed>()
  private readonly byPeer = new Map<string, Map<string, Follower>>()
  /** Those that the policy has turned away. They may have a newer one, or never see the one that dropped them. */
  private readonly suspended = new BoundedMap<string, Subscriber>(MAX_SUSPENDED, () => { this.parts.events.refuse('subscribers') })
  private size = 0
  private isClosed = false

  /** `changed` is called when a feed comes or goes. */
  constructor (private readonly parts: TopicParts, private readonly changed: () => void) {
    parts.member.services.provide(FOLLOW, async ({ subscription, age: told, seq, addresses }, credential) => {
      const subscriber = { credential, subscription, seq, contact: { id: credential.id, addresses } }
      demand(this.objection(subscriber))
      // Nobody knows how long the request was on its way, which may have included a dial. Even one that says 0 may have outlasted the wait of `subscribe`.
      const age = (told === 0 && !this.hasPublished(subscription)) || this.follower(credential.id, subscription) !== undefined ? 0 : await this.askAge(subscriber)
      if (age !== null) { this.admit(subscriber, age ?? told, age === undefined) }
    })
    parts.bodies.locate = peer => this.contactOf(peer)
  }

  get followers (): Follower[] {
    return [...this.byPeer.values()].flatMap(followers => [...followers.values()])
  }

  feedsFor (topic: string): Feed[] {
    const exact = this.feeds.get(topic)
    return [...exact === undefined ? [] : [exact], ...[...this.wild].filter(({ pattern }) => matchesTopic(pattern, topic))]
  }

  /** Takes in those subscriptions on a card that `isWanted`. */
  meet ({ id, credential, addresses, seq, topics }: Card, isWanted: (pattern: string) => boolean): void {
    const { listing } = this.parts
    for (const follower of this.byPeer.get(id)?.values() ?? []) {
      if (listing.hasEnded(id, follower.subscriber.subscription, follower.subscriber.seq)) { follower.close('ended') }
    }
    for (const subscription of topics?.subscriptions ?? []) {
      const { pattern } = subscription
      const subscriber = { credential, subscription, seq, contact: { id, addresses } }
      if (!isWanted(pattern) || this.objection(subscriber) !== undefined) { continue }
      const mayBeOwed = this.follower(id, subscription) === undefined && this.hasPublished(subscription)
      if (mayBeOwed) { this.inquire(subscriber) } else if (this.hasRoom(id)) { this.admit(subscriber, 0) }
    }
  }

  /** Drops those that may no longer subscribe, and takes in those that now may. Every key is replaced, since one that has left may still hold it. */
  review (): void {
    for (const { history } of this.feeds.values()) { history.replaceKey() }
    const suspended = [...this.suspended.values()].filter(({ contact, subscription, seq }) => !this.parts.listing.hasEnded(contact.id, subscription, seq))
    this.suspended.clear()
    for (const follower of this.followers) {
      if (this.objection(follower.subscriber) !== undefined) { follower.close('ended') }
    }
    for (const subscriber of suspended) {
      if (this.objection(subscriber) === undefined && this.hasRoom(subscriber.contact.id)) { this.admit(subscriber, 0, true) }
    }
  }

  close (): void {
    this.isClosed = true
    for (const follower of this.followers) { follower.close('missing') }
  }

  private objection (subscriber: Subscriber): ReachError | undefined {
    const { credential, subscription } = subscriber
    const denied = this.parts.rights.toSubscribe(credential, subscription.pattern)
    if (denied?.details.reason === 'policy') { this.suspended.set(`${credential.id} ${subscription.pattern}`, subscriber) }
    return denied
  }

  private follower (peer: string, { id }: CardSubscription): Follower | undefined {
    return this.byPeer.get(peer)?.get(id)
  }

  private hasPublished ({ pattern }: CardSubscription): boolean {
    return this.recent.matching(pattern, this.parts.clock.monotonic()).length > 0 || this.recent.hasForgotten(pattern, -Infinity)
  }

  private contactOf (peer: string): Contact | undefined {
    const [follower] = this.byPeer.get(peer)?.values() ?? []
    return follower?.contact
  }

  private hasRoom (peer: string): boolean {
    const hasRoom = this.size < MAX_FOLLOWERS && (this.byPeer.get(peer)?.size ?? 0) < MAX_FOR_ONE_PEER
    if (!hasRoom) { this.parts.events.refuse('subscribers', peer) }
    return hasRoom
  }

  /** Only the subscriber knows how long it has been listening. Null if it no longer is, and undefined if it does not answer. */
  private async askAge ({ contact, subscription }: Subscriber): Promise<number | null | undefined> {
    const { clock, messenger } = this.parts
    const askedAt = clock.monotonic()
    const age = await messenger.request(contact, AGE, subscription).catch(err => codeOf(err) === 'VERSION_MISMATCH' ? null : undefined)
    // The answer aged on its way here, even one of 0. A message from just before the subscription does less harm than a silent gap.
    return age == null ? age : age + clock.monotonic() - askedAt
  }

  private inquire (subscriber: Subscriber): void {
    const { clock, member } = this.parts
    const { contact, subscription } = subscriber
    const name = `${contact.id}/${subscription.id}`
    const ask = async (): Promise<void> => {
      for (let tries = 0; tries < AGE_TRIES && this.follower(contact.id, subscription) === undefined; tries++) {
        const age = await this.askAge(subscriber)
        if (age === null) { return }
        if (age === undefined) { await sleep(clock, SECOND * 2 ** tries, member.stopped) } else { this.admit(subscriber, age) }
      }
      if (this.follower(contact.id, subscription) === undefined) { this.admit(subscriber, 0, true) }
    }
    if (!this.inquiries.has(name)) { this.inquiries.set(name, ask().catch(() => {}).finally(() => this.inquiries.delete(name))) }
  }

  /** `age` is how long ago it subscribed, unless that is `unknown`. */
  private admit (subscriber: Subscriber, age: number, unknown = false): void {
    const { contact, subscription, subscription: { pattern } } = subscriber
    demand(this.objection(subscriber))
    if (this.isClosed) { return }
    const known = this.follower(contact.id, subscription)
    if (known !== undefined) {
      known.contact = contact
      known.retry()
      return
    }
    if (!this.hasRoom(contact.id)) { throw new ReachError('OVERLOADED', `a publisher serves at most ${MAX_FOLLOWERS} subscriptions, and ${MAX_FOR_ONE_PEER} of one agent.`) }
    const now = this.parts.clock.monotonic()
    const recent = this.recent.matching(pattern, now)
    const feed = this.feeds.get(pattern) ?? this.open(new Feed(pattern, this.parts, this.holdings, recent))
    const owed = age === 0 ? 0 : recent.filter(({ at }) => at >= now - age).length
    const isLate = unknown || (age > 0 && this.recent.hasForgotten(pattern, now - age))
    const follower: Follower = new Follower(subscriber, feed, feed.history.head - owed, isLate, this.parts, () => { this.drop(follower) })
    this.byPeer.set(contact.id, (this.byPeer.get(contact.id) ?? new Map<string, Follower>()).set(subscription.id, follower))
    this.size++
    feed.join(follower)
    follower.push()
  }

  private open (feed: Feed): Feed {
    this.feeds.set(feed.pattern, feed)
    if (hasWildcard(feed.pattern)) { this.wild.add(feed) }
    this.changed()
    return feed
  }

  private drop (follower: Follower): void {
    const { feed, contact, subscriber } = follower
    const siblings = this.byPeer.get(contact.id)
    siblings?.delete(subscriber.subscription.id)
    if (siblings?.size === 0) { this.byPeer.delete(contact.id) }
    this.size--
    feed.part(follower)
    if (feed.followers.size > 0) { return }
    this.feeds.delete(feed.pattern)
    this.wild.delete(feed)
    this.changed()
  }
}
