import { PIECE_BYTES, arrayHeader, readBatch } from '../../protocols/broadcast/batch.ts'
import { unseal } from '../../protocols/broadcast/sealing.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { Fifo } from '../../protocols/fifo.ts'
import { MiB, SECOND } from '../../protocols/limits.ts'
import { Sequence } from './sequence.ts'
import type { TopicParts } from './parts.ts'
import type { Stretch } from './sequence.ts'
import type { Batch } from '../../protocols/broadcast/batch.ts'
import type { Envelope } from '../../protocols/broadcast/envelope.ts'
import type { Offer, Progress } from '../../protocols/broadcast/services.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { CallerInfo } from '../interface.ts'

/** Gossip takes several paths, so a gap may close by itself within this. */
const REORDERING = 100
/** How long an offer's answer waits for gossip that is still on its way, and for bodies. */
const FOR_GOSSIP = 250
const FOR_BODIES = SECOND
/** A gap is reported once its publisher has been asked for it this often, a second apart, with no word. */
const MAX_ASKS = 15
/** Gossip may bring again what an offer has brought, but not this much later. */
const ECHO = 10 * SECOND
/** Bodies are fetched ahead of their turn, up to this much. */
const AHEAD = 16 * MiB

/** Messages that can be handed over. The first `skip` were published before the subscription. */
export interface Readable {
  runs: Batch['runs']
  values: Buffer
  count: number
  skip: number
}

export interface Receiver {
  pattern: string
  /** Throws if the messages cannot be read, or their publisher may not send them. */
  deliver(readable: Readable, reception: Reception): void
  lose(count: number | undefined, from: CallerInfo): void
  askForRepair(publisher: string): void
}

const sizeOf = ({ values }: Batch): number => values instanceof Uint8Array ? values.length : values.pieces.length * PIECE_BYTES

/** One publisher's feed, as a subscriber receives it: in order, with its bodies, and with every gap repaired or reported. */
export class Reception {
  readonly from: CallerInfo
  private readonly sequence: Sequence
  private readonly queue = new Fifo<Stretch & { size: number, readable: Promise<Readable | undefined> }>()
  private queued = 0
  private done: number
  private missed = 0
  private pushedAt = -Infinity
  private asks = 0
  private gapTimer?: Timer
  private isClosed = false
  private readonly waiters = new Set<{ end: number, resolve(): void }>()

  constructor (readonly publisher: Credential, start: number, private readonly receiver: Receiver, private readonly parts: TopicParts) {
    const { id, name, tenant, roles } = publisher
    // Every message shares it.
    this.from = Object.freeze({ id, name, tenant, roles: Object.freeze([...roles]) as string[] })
    this.sequence = new Sequence(start)
    this.done = start
  }

  isReplay ({ end }: Envelope): boolean {
    return end <= this.sequence.next && this.parts.clock.monotonic() - this.pushedAt > ECHO
  }

  take (envelope: Envelope): void {
    if (!this.sequence.add(envelope)) { this.parts.events.refuse('early envelopes', this.publisher.id) }
    this.advance()
  }

  /** Resolves to how far it has got, once that is as far as the offer's head, or is not about to be. */
  async consider ({ keys, head, start, oldest }: Offer, envelopes: Envelope[]): Promise<Omit<Progress, 'meshed'>> {
    const { sequence, parts: { clock } } = this
    this.asks = 0
    this.pushedAt = clock.monotonic()
    sequence.learn(keys, head)
    for (const envelope of envelopes) { sequence.add(envelope) }
    sequence.giveUpBefore(Math.max(start, oldest))
    this.advance()
    if (envelopes.length === 0) { await this.reach(head, FOR_GOSSIP) }
    await this.reach(Math.min(head, sequence.have), FOR_BODIES)
    return { have: sequence.have, done: this.done, missed: this.missed }
  }

  close (): void {
    this.isClosed = true
    this.gapTimer?.cancel()
    for (const { resolve } of this.waiters) { resolve() }
  }

  private async reach (end: number, ms: number): Promise<void> {
    if (this.done >= end || this.isClosed) { return }
    const waiter = { end, ...Promise.withResolvers<void>() }
    this.waiters.add(waiter)
    await waitUpTo(this.parts.clock, ms, waiter.promise)
    this.waiters.delete(waiter)
  }

  private advance (): void {
    while (this.queued < AHEAD && !this.isClosed) {
      const stretch = this.sequence.take()
      if (stretch === undefined) { break }
      const batch = this.read(stretch)
      const size = batch === undefined ? 0 : sizeOf(batch)
      this.queue.push({ ...stretch, size, readable: this.complete(stretch, batch).catch(() => undefined) })
      this.queued += size
      if (this.queue.length === 1) { void this.handOver() }
    }
    if (this.sequence.hasGap && !this.isClosed) { this.watchGap(REORDERING) }
  }

  private read ({ opened }: Stretch): Batch | undefined {
    try {
      return opened === undefined ? undefined : readBatch(unseal(opened.envelope.sealed, opened.key), opened.envelope.end - opened.envelope.first)
    } catch {
      this.parts.events.refuse('envelope', this.publisher.id)
    }
  }

  private async complete ({ first, end, opened }: Stretch, batch?: Batch): Promise<Readable | undefined> {
    if (batch === undefined || opened === undefined) { return undefined }
    const { runs, values } = batch
    const span = { runs, count: end - opened.envelope.first, skip: first - opened.envelope.first }
    if (values instanceof Uint8Array) { return { ...span, values } }
    const { bodies, gossip } = this.parts
    const parts = await bodies.fetch(values, { id: this.publisher.id, addresses: [] }, () => gossip.mesh(this.receiver.pattern))
    return parts === undefined ? undefined : { ...span, values: Buffer.concat([arrayHeader(1), ...parts]) }
  }

  private async handOver (): Promise<void> {
    for (let next = this.queue.first; next !== undefined && !this.isClosed; next = this.queue.first) {
      const readable = await next.readable
      // Gossip forwards the envelope first, and an async listener gets through the batch before.
      await new Promise(resolve => { process.nextTick(resolve) })
      if (!this.deliver(readable)) {
        this.missed = next.end
        this.receiver.lose(next.end - next.first, this.from)
      }
      this.done = next.end
      this.queued -= next.size
      for (const { end, resolve } of this.waiters) { if (end <= this.done) { resolve() } }
      this.advance()
      this.queue.shift()
    }
  }

  private deliver (readable?: Readable): boolean {
    if (readable === undefined) { return false }
    try {
      this.receiver.deliver(readable, this)
      return true
    } catch {
      this.parts.events.refuse('envelope', this.publisher.id)
      return false
    }
  }

  private watchGap (ms: number): void {
    const { sequence } = this
    const at = sequence.next
    this.gapTimer ??= this.parts.clock.after(ms, () => {
      this.gapTimer = undefined
      if (sequence.hasGap && sequence.next === at) {
        if (++this.asks > MAX_ASKS) { sequence.giveUpBefore(sequence.head) } else { this.receiver.askForRepair(this.publisher.id) }
        this.watchGap(SECOND)
      }
      this.advance()
    })
  }
}
