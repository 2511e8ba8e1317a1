import { NEIGHBOURS } from '../../protocols/broadcast/services.ts'
import { Fifo } from '../../protocols/fifo.ts'
import { MiB, SECOND } from '../../protocols/limits.ts'
import { History } from './history.ts'
import type { Follower } from './follower.ts'
import type { Entry, Holdings } from './history.ts'
import type { Message } from './message.ts'
import type { TopicParts } from './parts.ts'
import type { Contact } from '../../protocols/broadcast/services.ts'
import type { Timer } from '../../protocols/clock.ts'

/** The weight that may be on its way, unconfirmed. */
const WINDOW = 4 * MiB
/** A subscriber that confirms nothing for this long no longer holds up the rest. If nobody else waits, it must also be silent, for several of these. */
const STALL = 2 * SECOND
const SILENT_STALLS = 3
/** The publisher gossips with this many subscribers itself. A larger audience forms a mesh. */
const LINKS = 12
/** Subscribers are asked how far they are this long after a message, since no later one may come to show a gap. */
const CHECK_AFTER = 200
const CHECK_AFTER_EACH = 10

/** What this agent sends to the subscribers of one pattern: in order, by gossip, and as fast as they take it. */
export class Feed {
  readonly history: History
  readonly followers = new Set<Follower>()
  private readonly linked = new Set<Follower>()
  private readonly inFlight = new Fifo<Entry>()
  private inFlightWeight = 0
  private uncheckedWeight = 0
  private audience?: Follower[]
  private isDue = false
  private room?: PromiseWithResolvers<void>
  private checkTimer?: Timer
  private stallTimer?: Timer

  /** `recent` are messages from before it was made. They are not gossiped, but a late subscriber may be owed them. */
  constructor (readonly pattern: string, private readonly parts: TopicParts, holdings: Holdings, recent: Message[]) {
    this.history = new History(parts.random, parts.identity.key, holdings)
    for (const message of recent) { this.history.add(message) }
    this.history.seal()
    while (this.history.hasUnsent) { this.history.next() }
  }

  /** Returns a promise if the publisher should wait before it adds more. */
  add (message: Message): Promise<void> | undefined {
    this.history.add(message)
    this.advanceSoon()
    return this.history.hasUnsent ? (this.room ??= Promise.withResolvers()).promise : undefined
  }

  join (follower: Follower): void {
    this.followers.add(follower)
    this.audience = undefined
  }

  part (follower: Follower): void {
    this.followers.delete(follower)
    this.linked.delete(follower)
    this.audience = undefined
    if (this.followers.size > 0) {
      this.advanceSoon()
      return
    }
    this.checkTimer?.cancel()
    this.stallTimer?.cancel()
    this.room?.resolve()
    this.history.discard()
  }

  /** A follower has answered an offer, or failed to. */
  heard (follower: Follower, answered: boolean): void {
    if (!answered) {
      this.linked.delete(follower)
    } else if (!follower.isSelf && (this.linked.has(follower) || this.linked.size < LINKS)) {
      this.linked.add(follower)
      this.parts.gossip.link(follower.contact.id)
    }
    this.advanceSoon()
  }

  neighboursFor (follower: Follower): Contact[] {
    if (this.followers.size <= LINKS) { return [] }
    const audience = this.audience ??= [...this.followers]
    const drawn = Array.from({ length: 2 * NEIGHBOURS }, () => audience[Math.floor(this.parts.random.fraction() * audience.length)])
    return [...new Set(drawn)].filter(other => other !== follower && !other.isLagging).slice(0, NEIGHBOURS).map(({ contact }) => contact)
  }

  /** On the next turn of the event loop, so that a loop that awaits each `publish` fills a batch, and lets sockets be read. */
  private advanceSoon (): void {
    if (this.isDue) { return }
    this.isDue = true
    setImmediate(() => {
      this.isDue = false
      if (this.followers.size > 0) { this.advance() }
    })
  }

  private advance (): void {
    const { history, inFlight } = this
    let [paced, needed] = [Infinity, Infinity]
    for (const { done, isLagging } of this.followers) {
      needed = Math.min(needed, done)
      if (!isLagging) { paced = Math.min(paced, done) }
    }
    while (inFlight.first !== undefined && inFlight.first.end <= paced) { this.inFlightWeight -= inFlight.shift()?.weight ?? 0 }
    history.seal()
    const sending: Array<Promise<string[]>> = []
    while (history.hasUnsent && this.inFlightWeight < WINDOW) {
      const entry = history.next() as Entry
      inFlight.push(entry)
      this.inFlightWeight += entry.weight
      this.uncheckedWeight += entry.weight
      sending.push(this.parts.gossip.send(this.pattern, entry.parcel))
    }
    history.trim(needed)
    if (sending.length > 0) { void Promise.all(sending).then(recipients => { this.followUp(recipients[recipients.length - 1]) }) }
    if (history.hasUnsent) {
      if (paced === Infinity) { this.advanceSoon() } else { this.watchForStall() }
    } else {
      this.room?.resolve()
      this.room = undefined
    }
  }

  /** Hands the envelopes to those that gossip will not reach, and arranges to check on the rest. */
  private followUp (recipients: string[]): void {
    const { followers, history } = this
    if (followers.size === 0) { return }
    const isCheckDue = this.uncheckedWeight >= WINDOW / 2
    if (isCheckDue) { this.uncheckedWeight = 0 }
    for (const follower of followers) {
      const isReached = follower.key === history.key && (recipients.includes(follower.contact.id) || (follower.isMeshed && followers.size > LINKS))
      if (!isReached) { follower.push() } else if (isCheckDue || follower.isAwaited) { follower.check() }
    }
    this.checkTimer ??= this.parts.clock.after(Math.max(CHECK_AFTER, followers.size * CHECK_AFTER_EACH), () => {
      this.checkTimer = undefined
      for (const follower of followers) { follower.check() }
    })
  }

  private watchForStall (): void {
    if (this.stallTimer !== undefined) { return }
    const before = [...this.followers].filter(({ done }) => done < this.history.sent).map(follower => ({ follower, done: follower.done }))
    this.stallTimer = this.parts.clock.after(STALL, () => {
      this.stallTimer = undefined
      const isAnyWaiting = [...this.followers].some(({ done }) => done >= this.history.sent)
      for (const { follower, done } of before) { follower.isLagging ||= follower.done === done && (isAnyWaiting || ++follower.stalls >= SILENT_STALLS) }
      this.advanceSoon()
    })
  }
}
