import { MiB } from '../../protocols/limits.ts'
import type { Envelope } from '../../protocols/broadcast/envelope.ts'

const MAX_EARLY_BYTES = 16 * MiB
const MAX_EARLY = 4096
const MAX_KEYS = 1024

/** The messages from `first` up to `end`: in an envelope that `key` opens, or else lost. */
export interface Stretch {
  first: number
  end: number
  opened?: { envelope: Envelope, key: Buffer }
}

/** Puts one feed's envelopes in order, each once. It does no I/O. */
export class Sequence {
  /** How many messages are known to have been sent. */
  head: number
  /** What is missing before this will not come. */
  private floor = 0
  private readonly early = new Map<number, Envelope>()
  private earlyBytes = 0
  private readonly keys = new Map<number, Buffer>()

  /** `next` is the first message that has not been taken out. */
  constructor (public next: number) {
    this.head = next
  }

  get hasGap (): boolean {
    return this.next < this.head && this.readable(this.next) === undefined
  }

  /** The first message that is neither taken out nor ready to be. */
  get have (): number {
    let have = this.next
    for (let found = this.readable(have); found !== undefined; found = this.readable(have)) { have = found.envelope.end }
    return Math.max(have, this.floor)
  }

  learn (keys: Array<[number, Buffer]>, head: number): void {
    this.head = Math.max(this.head, head)
    for (const [name, key] of keys) { this.keys.set(name, key) }
    for (const name of this.keys.keys()) { if (this.keys.size > MAX_KEYS) { this.keys.delete(name) } }
  }

  /** False if there is no room. The publisher sends it again then. */
  add (envelope: Envelope): boolean {
    const at = Math.max(envelope.first, this.next)
    this.head = Math.max(this.head, envelope.end)
    if (envelope.end <= this.next || this.early.has(at)) { return true }
    if (at > this.next && (this.earlyBytes > MAX_EARLY_BYTES || this.early.size >= MAX_EARLY)) { return false }
    this.early.set(at, envelope)
    this.earlyBytes += envelope.sealed.length
    return true
  }

  giveUpBefore (position: number): void {
    this.floor = Math.max(this.floor, position)
  }

  /** The next stretch, unless that has still to come. */
  take (): Stretch | undefined {
    const first = this.next
    const opened = this.readable(first)
    if (opened === undefined && first >= this.floor) { return undefined }
    const end = this.next = opened?.envelope.end ?? Math.min(this.floor, ...[...this.early.keys()].filter(at => at > first && this.readable(at) !== undefined))
    for (const at of opened === undefined ? [...this.early.keys()].filter(at => at < end) : [first]) {
      this.earlyBytes -= this.early.get(at)?.sealed.length ?? 0
      this.early.delete(at)
    }
    return { first, end, opened }
  }

  private readable (position: number): Stretch['opened'] {
    const envelope = this.early.get(position)
    const key = envelope === undefined ? undefined : this.keys.get(envelope.key)
    return envelope === undefined || key === undefined ? undefined : { envelope, key }
  }
}
