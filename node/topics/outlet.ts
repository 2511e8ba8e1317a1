import { MAX_INLINE_BYTES } from '../../protocols/broadcast/batch.ts'
import { ANY_ROOT, MAX_ROOTS, rootOf } from '../../protocols/broadcast/topic.ts'
import { Fifo } from '../../protocols/fifo.ts'
import { MiB } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { Audience } from './audience.ts'
import { MESSAGE_OVERHEAD } from './message.ts'
import { checkTopic } from './names.ts'
import { demand } from './rights.ts'
import type { Feed } from './feed.ts'
import type { Message } from './message.ts'
import type { TopicParts } from './parts.ts'
import type { Heading } from '../../protocols/broadcast/batch.ts'
import type { TraceHeaders } from '../../protocols/trace.ts'

/** The weight of the messages that may wait to be sent. */
const MAX_UNSENT = 128 * MiB
const MAX_ROUTES = 4096
const DONE = Promise.resolve()

export interface Posting {
  trace?: TraceHeaders
  session?: string
  urgent?: boolean
  /** Called as the message joins its feeds. */
  onSent?(feeds: Feed[]): void
}

interface Route {
  heading: Heading
  root: string
  feeds: Feed[]
}

/** The publishing side: it finds the subscribers under a topic's first level, and puts each message in the feeds that match. */
export class Outlet {
  readonly audience: Audience
  private readonly routes = new Map<string, Route>()
  /** The first levels on the card. */
  private readonly listed = new Set<string>()
  /** Those of them whose subscribers have been looked up. */
  private readonly open = new Set<string>()
  private readonly opening = new Map<string, Promise<void>>()
  /** Messages behind a lookup. All wait in one line, to keep their order. */
  private readonly line = new Fifo<{ message: Message, posting?: Posting, opened: Promise<void>, sent: PromiseWithResolvers<void> }>()
  private emptied = DONE

  constructor (private readonly parts: TopicParts) {
    this.audience = new Audience(parts, () => { this.routes.clear() })
  }

  /** Throws if the message is refused at once. */
  post (topic: string, value: Buffer, posting?: Posting): Promise<void> {
    const { clock, bodies, events } = this.parts
    const { holdings } = this.audience
    const route = this.route(topic)
    if (holdings.unsent >= MAX_UNSENT) {
      events.refuse('unsent messages')
      throw new ReachError('OVERLOADED', `${MAX_UNSENT / MiB} MiB of messages are waiting to be sent. Await publish, so that it keeps to its subscribers' pace.`)
    }
    const message: Message = {
      heading: posting?.trace === undefined ? route.heading : { topic, ...posting.trace, ...posting.session === undefined ? {} : { session: posting.session } },
      value: value.length > MAX_INLINE_BYTES ? bodies.keep(value, posting?.urgent === true) : value,
      weight: value.length + MESSAGE_OVERHEAD,
      at: clock.monotonic()
    }
    if (this.line.length === 0 && this.isOpen(route.root)) { return this.send(message, route, posting) }
    const sent = Promise.withResolvers<void>()
    holdings.unsent += message.weight
    this.line.push({ message, posting, sent, opened: this.openRoot(route.root) })
    if (this.line.length === 1) { this.emptied = this.serveLine() }
    sent.promise.catch(() => {})
    return sent.promise
  }

  /** Resolves once every message so far is in its feeds, and every subscriber found so far has its place in one. */
  async settled (): Promise<void> {
    await this.emptied
    await Promise.all(this.audience.inquiries.values())
  }

  review (): void {
    this.routes.clear()
    this.audience.review()
  }

  private route (topic: string): Route {
    let route = this.routes.get(topic)
    if (route === undefined) {
      demand(this.parts.rights.toPublish(this.parts.identity.credential, checkTopic(topic)))
      if (this.routes.size >= MAX_ROUTES) { this.routes.clear() }
      this.routes.set(topic, route = { heading: { topic }, root: rootOf(topic), feeds: this.audience.feedsFor(topic) })
    }
    return route
  }

  private send (message: Message, { feeds }: Route, posting?: Posting): Promise<void> {
    let room: Promise<void> | undefined
    this.audience.recent.add(message)
    for (const feed of feeds) { room = feed.add(message) ?? room }
    posting?.onSent?.(feeds)
    return room ?? DONE
  }

  private async serveLine (): Promise<void> {
    for (let next = this.line.first; next !== undefined; next = this.line.first) {
      const { message, posting, opened, sent } = next
      const { topic } = message.heading
      try {
        if (!this.isOpen(rootOf(topic))) { await opened.catch(err => { if (this.route(topic).feeds.length === 0) { throw err } }) }
        sent.resolve(this.send(message, this.route(topic), posting))
      } catch (err) {
        this.parts.events.emit('warning', { code: err instanceof ReachError ? err.code : 'UNREACHABLE', message: `a message to "${topic}" was not published: ${(err as Error).message}` })
        sent.reject(err)
      }
      this.audience.holdings.unsent -= message.weight
      this.line.shift()
    }
  }

  private isOpen (root: string): boolean {
    return this.open.has(root) || this.open.has(ANY_ROOT)
  }

  private openRoot (wanted: string): Promise<void> {
    if (this.isOpen(wanted)) { return DONE }
    const root = this.listed.has(wanted) || this.listed.size < MAX_ROOTS ? wanted : ANY_ROOT
    let opening = this.opening.get(root)
    if (opening === undefined) {
      this.opening.set(root, opening = this.lookUp(root).finally(() => this.opening.delete(root)))
      opening.catch(() => {})
    }
    return opening
  }

  private async lookUp (root: string): Promise<void> {
    const { gossip, listing } = this.parts
    const isWanted = (pattern: string): boolean => rootOf(pattern) === ANY_ROOT || this.listed.has(ANY_ROOT) || this.listed.has(rootOf(pattern))
    await Promise.all([gossip.start(), listing.show({ roots: [...this.listed.add(root)] })])
    await listing.search('subscribers', root, card => { this.audience.meet(card, isWanted) }, true)
    this.open.add(root)
  }
}
