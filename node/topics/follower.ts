import { ABSENCE, OFFER } from '../../protocols/broadcast/services.ts'
import { backOff, waitUpTo } from '../../protocols/clock.ts'
import { toFailure } from '../../protocols/failure.ts'
import { SECOND } from '../../protocols/limits.ts'
import { jittered } from '../../protocols/random.ts'
import type { Feed } from './feed.ts'
import type { TopicParts } from './parts.ts'
import type { Contact, Progress } from '../../protocols/broadcast/services.ts'
import type { CardSubscription } from '../../protocols/broadcast/topic.ts'
import type { Credential } from '../../protocols/membership/credential.ts'

const OFFER_TIMEOUT = 10 * SECOND
const FIRST_WAIT = 100
const LONGEST_WAIT = 5 * SECOND

export interface Subscriber {
  credential: Credential
  contact: Contact
  subscription: CardSubscription
  /** That of a card that lists the subscription. */
  seq: number
}

/** `ended`: it no longer subscribes. */
export type Receipt = 'confirmed' | 'missing' | 'ended'

/** One subscription, as its publisher sees it. It makes offers until the subscriber has all that was sent. */
export class Follower {
  contact: Contact
  readonly isSelf: boolean
  /** The name of the newest key that it holds. */
  key?: number
  isMeshed = false
  /** It does not set the feed's pace until it has caught up. */
  isLagging = false
  /** How often the feed has found it at a standstill since it last answered. */
  stalls = 0
  private have: number
  private target = 0
  private mustPush = true
  private isRunning = false
  private isClosed = false
  private failures = 0
  private failingSince?: number
  private interrupt?: () => void
  private readonly waiters = new Set<{ end: number, urgent: boolean, settle(receipt: Receipt): void }>()

  /** It is owed the messages from `done` on. If it is `late`, it may have been owed earlier ones too. */
  constructor (readonly subscriber: Subscriber, readonly feed: Feed, public done: number, private readonly late: boolean, private readonly parts: TopicParts, private readonly onGone: () => void) {
    this.contact = subscriber.contact
    this.have = done
    this.isSelf = this.contact.id === parts.member.id
  }

  get isAwaited (): boolean {
    return this.waiters.size > 0
  }

  /** Asks how far it is, and repairs what it lacks. */
  check (): void {
    this.target = this.feed.history.sent
    if (!this.isRunning) { void this.run() }
  }

  /** Sends what it has not confirmed, without asking first. */
  push (): void {
    this.mustPush = true
    this.check()
  }

  /** There is reason to think that it can be reached again. */
  retry (): void {
    this.interrupt?.()
    this.push()
  }

  /** Calls `settle` when it has the messages before `end`, or surely will not. Returns a function that stops waiting. */
  expect (end: number, urgent: boolean, settle: (receipt: Receipt) => void): () => void {
    const waiter = { end, urgent, settle }
    this.waiters.add(waiter)
    this.interrupt?.()
    if (end <= this.feed.history.sent) { this.check() }
    return () => this.waiters.delete(waiter)
  }

  close (receipt: Receipt): void {
    if (this.isClosed) { return }
    this.isClosed = true
    this.interrupt?.()
    this.settle(() => receipt)
    this.onGone()
  }

  private async run (): Promise<void> {
    const { subscription, seq } = this.subscriber
    this.isRunning = true
    while (!this.isClosed && (this.done < this.target || (this.late && this.key === undefined))) {
      if (this.parts.listing.hasEnded(this.contact.id, subscription, seq)) { this.close('ended') } else { await this.offer().catch(async err => this.failed(err)) }
    }
    this.isRunning = false
  }

  private async offer (): Promise<void> {
    const { feed, feed: { history }, have } = this
    const urgent = [...this.waiters].some(waiter => waiter.urgent)
    const [head, keys] = [history.sent, history.keysFrom(have)]
    const envelopes = this.mustPush || urgent ? history.envelopesFrom(have) : []
    this.mustPush = false
    const progress = await this.parts.messenger.request(this.contact, OFFER, {
      subscription: this.subscriber.subscription, feed: history.id, start: this.done, late: this.late, oldest: history.oldest, head, keys, envelopes, neighbours: feed.neighboursFor(this)
    }, { timeout: OFFER_TIMEOUT, priority: urgent ? 'control' : 'normal' })
    if (progress === null) { this.close('ended') }
    if (progress === null || this.isClosed) { return }
    this.key = keys.at(-1)?.[0] ?? -1
    this.note(progress, head)
  }

  private note ({ have, done, missed, meshed }: Progress, head: number): void {
    this.have = Math.min(have, this.feed.history.head)
    this.done = Math.max(this.done, Math.min(done, this.have))
    this.isMeshed = meshed
    this.mustPush ||= have < head
    this.isLagging &&= this.done < head
    this.failures = this.stalls = 0
    this.failingSince = undefined
    this.settle(end => end > missed ? 'confirmed' : 'missing', this.done)
    this.feed.heard(this, true)
  }

  private async failed (err: unknown): Promise<void> {
    const { clock, random, listing, events } = this.parts
    const { subscription, seq } = this.subscriber
    const { code, details } = toFailure(err, 'UNREACHABLE')
    // One that does not serve the request has restarted, and uses no topic now.
    if (code === 'VERSION_MISMATCH' || listing.hasEnded(this.contact.id, subscription, seq)) { this.close('ended') }
    if (this.isClosed) { return }
    const presence = listing.presence(this.contact.id)
    if (clock.monotonic() - (this.failingSince ??= clock.monotonic()) > ABSENCE && presence !== 'online') {
      events.refuse('absent subscriber', this.contact.id)
      this.feed.history.replaceKey()
      this.close('missing')
      return
    }
    if (code === 'DENIED' || (details?.refused === true && presence !== 'online')) { this.settle(() => 'missing') }
    this.mustPush = this.isLagging = true
    this.feed.heard(this, false)
    const wait = jittered(backOff(this.failures++, FIRST_WAIT, this.isAwaited ? SECOND : LONGEST_WAIT), random)
    await waitUpTo(clock, wait, new Promise<void>(resolve => { this.interrupt = resolve }))
  }

  private settle (receiptFor: (end: number) => Receipt, upTo = Infinity): void {
    for (const waiter of this.waiters) {
      if (waiter.end > upTo) { continue }
      this.waiters.delete(waiter)
      waiter.settle(receiptFor(waiter.end))
    }
  }
}
