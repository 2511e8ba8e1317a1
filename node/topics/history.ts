import { MAX_BATCH, MAX_INLINE_BYTES, writeBatch } from '../../protocols/broadcast/batch.ts'
import { Parcel } from '../../protocols/broadcast/envelope.ts'
import { KEY_BYTES } from '../../protocols/broadcast/sealing.ts'
import { MAX_PUSHED } from '../../protocols/broadcast/services.ts'
import { Fifo } from '../../protocols/fifo.ts'
import { MiB } from '../../protocols/limits.ts'
import { RECENT_BYTES, RECENT_MESSAGES } from './recent.ts'
import type { Message } from './message.ts'
import type { Batch, Body } from '../../protocols/broadcast/batch.ts'
import type { Random } from '../../protocols/random.ts'
import type { SigningKey } from '../../protocols/signing.ts'

/** Of all of an agent's feeds together. */
const MAX_HISTORY_BYTES = 64 * MiB
const MAX_ENVELOPES = 16_384
const MAX_KEYS = 512
const PUSH_WEIGHT = MiB
/** The most that a heading takes, but for its topic, session and tracestate. */
const HEADING_BYTES = 112

export interface Entry {
  parcel: Parcel
  first: number
  end: number
  weight: number
}

/** What an agent's feeds hold together: the weight of the messages that are not yet sent, and the bytes of those that are. */
export interface Holdings {
  unsent: number
  kept: number
}

/** One feed's messages: the open batch, the envelopes that wait to be sent, and those kept for repairs. */
export class History {
  readonly id: string
  /** How many messages have been added. */
  head = 0
  /** How many of them have been sent. */
  sent = 0
  private runs: Batch['runs'] = []
  private values: Buffer[] = []
  private batchBytes = 0
  private batchWeight = 0
  private sealed = 0
  private readonly unsent = new Fifo<Entry>()
  private readonly kept = new Fifo<Entry>()
  private keptBytes = 0
  /** Oldest first. Each is named by the position of the first message that it seals. */
  private readonly keys: Array<[number, Buffer]> = []
  private isKeySpent = true

  constructor (private readonly random: Random, private readonly signer: SigningKey, private readonly holdings: Holdings) {
    this.id = random.bytes(12).toString('base64url')
  }

  get oldest (): number {
    return this.kept.first?.first ?? this.sent
  }

  /** The name of the key that sealed the last envelope. */
  get key (): number | undefined {
    return this.keys.at(-1)?.[0]
  }

  get hasUnsent (): boolean {
    return this.unsent.length > 0
  }

  add ({ heading, value, weight }: Message): void {
    const isInline = value instanceof Buffer
    if (!isInline) { this.seal() }
    const last = this.runs.at(-1)
    if (last?.[0] === heading) {
      last[1]++
    } else {
      this.runs.push([heading, 1])
      this.batchBytes += HEADING_BYTES + 4 * (heading.topic.length + (heading.session?.length ?? 0)) + (heading.tracestate?.length ?? 0)
    }
    this.head++
    this.batchWeight += weight
    this.holdings.unsent += weight
    if (!isInline) {
      this.seal(value as Body)
    } else if (this.values.push(value) === MAX_BATCH || (this.batchBytes += value.length) >= MAX_INLINE_BYTES) {
      this.seal()
    }
  }

  /** Closes the open batch, with one signature for all of it. */
  seal (body?: Body): void {
    const { sealed: first, head: end } = this
    if (first === end) { return }
    if (this.isKeySpent) { this.keys.push([first, this.random.bytes(KEY_BYTES)]) }
    const [key, secret] = this.keys[this.keys.length - 1]
    const parcel = Parcel.write({ feed: this.id, first, end, key }, writeBatch(this.runs, body ?? this.values), secret, this.signer, this.random)
    this.unsent.push({ parcel, first, end, weight: this.batchWeight })
    this.isKeySpent = false
    this.sealed = end
    this.runs = []
    this.values = []
    this.batchBytes = this.batchWeight = 0
  }

  /** Whoever holds the present key can read nothing that is sealed from now on. */
  replaceKey (): void {
    this.isKeySpent = true
  }

  /** Takes the next envelope to send. */
  next (): Entry | undefined {
    const entry = this.unsent.shift()
    if (entry === undefined) { return undefined }
    this.sent = entry.end
    this.holdings.unsent -= entry.weight
    this.kept.push(entry)
    this.count(entry.parcel.bytes.length)
    return entry
  }

  /** As many sent envelopes as one offer takes, from the one that holds `position`. */
  envelopesFrom (position: number): Buffer[] {
    const envelopes: Buffer[] = []
    let weight = 0
    for (const entry of this.kept.toArray()) {
      if (entry.end <= position) { continue }
      if (envelopes.push(entry.parcel.bytes) === MAX_PUSHED || (weight += entry.weight) >= PUSH_WEIGHT) { break }
    }
    return envelopes
  }

  keysFrom (position: number): Array<[number, Buffer]> {
    return this.keys.filter((_, index) => (this.keys[index + 1]?.[0] ?? Infinity) > position).slice(0, MAX_KEYS)
  }

  /** Forgets what is before `needed` and no longer recent, and the oldest of what is past the bounds. */
  trim (needed: number): void {
    for (let entry = this.kept.first; entry !== undefined; entry = this.kept.first) {
      const isSpare = entry.end <= needed && (entry.end <= this.head - RECENT_MESSAGES || this.keptBytes > 2 * RECENT_BYTES)
      // Another feed may have taken all the room, and this one must still be able to hand over its last few.
      const isExcess = this.kept.length > MAX_ENVELOPES || (this.holdings.kept > MAX_HISTORY_BYTES && (entry.end <= needed || this.keptBytes > RECENT_BYTES))
      if (!isSpare && !isExcess) { break }
      this.kept.shift()
      this.count(-entry.parcel.bytes.length)
    }
    while ((this.keys[1]?.[0] ?? Infinity) <= this.oldest) { this.keys.shift() }
  }

  discard (): void {
    this.holdings.unsent -= this.unsent.toArray().reduce((sum, { weight }) => sum + weight, this.batchWeight)
    this.count(-this.keptBytes)
  }

  private count (bytes: number): void {
    this.keptBytes += bytes
    this.holdings.kept += bytes
  }
}
