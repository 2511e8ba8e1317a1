import { MAX_DOCUMENT_BYTES, TRADE, isNewer } from '../../protocols/document.ts'
import { DHT_DOCUMENT, SMALL_NETWORK } from '../../protocols/hubs.ts'
import { SECOND } from '../../protocols/limits.ts'
import type { Documents } from './documents.ts'
import type { Services } from './services.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Document } from '../../protocols/document.ts'
import type { Events } from '../../protocols/events.ts'

const PATIENCE = 10 * SECOND
/** By then the hubs have told every member that they can reach, so that agents pass on few bodies. */
const HUBS_FIRST = SECOND
const PAGE_BYTES = 4 * MAX_DOCUMENT_BYTES

export interface TradeParts {
  clock: Clock
  events: Events
  documents: Documents
  services: Services
  isHub(): boolean
  /** The members to pass a new document on to. */
  neighbours(): string[]
}

/** One trade with a peer runs at a time. What changes meanwhile takes another round. */
interface Trade {
  done: Promise<void>
  /** The names to send unasked. */
  owed: Set<string>
  again: boolean
}

function page (documents: Document[]): Buffer[] {
  let bytes = 0
  return documents.map(({ signed }) => signed).filter(signed => (bytes += signed.length) <= PAGE_BYTES)
}

/** Spreads documents: a hub pushes each new one, and any two members that meet level theirs. */
export class DocumentTrade {
  private readonly trades = new Map<string, Trade>()
  private timer?: Timer
  private stopped = false

  constructor (private readonly parts: TradeParts) {
    const { documents, services } = parts
    services.provide(TRADE, ({ have, documents: given }, from) => {
      this.take(given, from.id)
      const theirs = new Map(have.map(edition => [edition.name, edition]))
      return {
        want: have.filter(edition => documents.wants(edition)).map(({ name }) => name),
        documents: page(documents.all.filter(document => isNewer(document, theirs.get(document.name))))
      }
    })
    documents.onChange(({ name, counter, hub }, from) => {
      this.passOn(name, from)
      parts.events.emit('document', { name, counter, hub })
    })
  }

  /** Resolves once both have the newest of everything. `digest` is the peer's, which may show that they already do. */
  async level (peer: string, digest?: string): Promise<void> {
    if (digest !== this.parts.documents.digest) { await this.trade(peer) }
  }

  /** Resolves once the trades that are under way have ended, however they went. */
  async settled (): Promise<void> {
    await Promise.allSettled([...this.trades.values()].map(async ({ done }) => done))
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
  }

  /** A member that misses it finds out from the digest in its next heartbeat or greeting. */
  private passOn (name: string, from?: string): void {
    const { clock, isHub, neighbours } = this.parts
    // The DHT's servers change often, and can wait for a heartbeat or a greeting. A push to many would stall the hub.
    if (this.stopped || (name === DHT_DOCUMENT && (!isHub() || neighbours().length > SMALL_NETWORK))) { return }
    if (isHub()) {
      for (const peer of neighbours().filter(peer => peer !== from)) { this.trade(peer, name).catch(() => {}) }
      return
    }
    this.timer ??= clock.after(HUBS_FIRST, () => {
      this.timer = undefined
      for (const peer of neighbours()) { this.trade(peer).catch(() => {}) }
    })
  }

  private async trade (peer: string, offered?: string): Promise<void> {
    const trade: Trade = this.trades.get(peer) ?? { done: Promise.resolve().then(async () => this.run(peer, trade)), owed: new Set<string>(), again: true }
    this.trades.set(peer, trade)
    trade.again = true
    if (offered !== undefined) { trade.owed.add(offered) }
    return trade.done
  }

  private async run (peer: string, trade: Trade): Promise<void> {
    const { documents, services } = this.parts
    // A peer that keeps wanting what it was given, as one that refuses it does, is not given it again.
    const given = new Set<Buffer>()
    try {
      while (trade.again) {
        const offered = page(documents.all.filter(({ name, signed }) => trade.owed.has(name) && !given.has(signed)))
        const have = documents.all.map(({ name, counter, hub }) => ({ name, counter, hub }))
        trade.owed.clear()
        trade.again = false
        for (const signed of offered) { given.add(signed) }
        const reply = await services.request(peer, TRADE, { have, documents: offered }, { timeout: PATIENCE })
        const mayHaveMore = this.take(reply.documents, peer) && reply.documents.reduce((bytes, { length }) => bytes + length, MAX_DOCUMENT_BYTES) > PAGE_BYTES
        const wanted = documents.all.filter(({ name, signed }) => reply.want.includes(name) && !given.has(signed))
        for (const { name } of wanted) { trade.owed.add(name) }
        trade.again ||= mayHaveMore || wanted.length > 0
      }
    } finally {
      this.trades.delete(peer)
    }
  }

  /** Returns whether any was new. One that does not hold up is counted and left out. */
  private take (documents: Buffer[], from: string): boolean {
    return documents.map(signed => {
      try {
        return this.parts.documents.adopt(signed, from)
      } catch {
        this.parts.events.refuse('document', from)
        return false
      }
    }).includes(true)
  }
}
