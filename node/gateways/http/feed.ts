import { every } from '../../../protocols/clock.ts'
import { Fifo } from '../../../protocols/fifo.ts'
import { KiB, SECOND } from '../../../protocols/limits.ts'
import { toJson } from '../../json.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Visit } from '../core/visit.ts'

/** How far the source may run ahead of the client, in characters. */
const AHEAD = 64 * KiB
/** Proxies drop a connection that stays silent. */
const KEEP_ALIVE = 15 * SECOND

/** JSON has no line break, so a value cannot end its event early. */
export function frame (event: string, value: unknown, id?: string): string {
  return `${id === undefined ? '' : `id: ${id}\n`}event: ${event}\ndata: ${toJson(value)}\n\n`
}

interface Reader {
  wake(): void
  /** Why its connection ends while the feed goes on. */
  cut?: unknown
}

export interface FeedOwner {
  clock: Clock
  /** How many characters that were sent are to be kept. `change` is how the feed's share has changed. */
  keep(change: number): number
  /** Told when a client starts to read, and when none does any more. */
  onReader(isThere: boolean): void
}

/** Server-sent events on their way from a source to a client, and the latest that were sent, for a client that comes back. */
export class Feed {
  isEnded = false
  /** Characters that were sent, and are still held. */
  behind = 0
  private ahead = 0
  private readonly frames = new Fifo<string>()
  /** How many frames are no longer held, and how many were sent. */
  private dropped = 0
  private sent = 0
  private room?: PromiseWithResolvers<void>
  private reader?: Reader

  constructor (private readonly owner: FeedOwner) {}

  get count (): number {
    return this.dropped + this.frames.length
  }

  get isFull (): boolean {
    return this.ahead > AHEAD
  }

  /** Returns a promise if the source should wait. */
  push (text: string): Promise<void> | undefined {
    if (this.isEnded) { return undefined }
    this.frames.push(text)
    this.ahead += text.length
    this.reader?.wake()
    return this.isFull ? (this.room ??= Promise.withResolvers()).promise : undefined
  }

  end (last: string): void {
    void this.push(last)
    this.isEnded = true
    this.room?.resolve()
  }

  /** Whether a client that has had `count` frames can be given all the rest. */
  holds (count: number): boolean {
    return count >= this.dropped && count <= this.count
  }

  /** The frames after the first `count`. It takes over from an earlier reader, whose connection may not yet be known to be dead. */
  read (count: number, visit: Visit): AsyncIterable<string> {
    const { signal } = visit
    this.seek(count)
    this.reader?.wake()
    const reader: Reader = this.reader = { wake () {} }
    const lapse = visit.onLapse(error => { leave(error) })
    const leave = (cut?: unknown): void => {
      lapse?.cancel()
      reader.cut ??= cut
      reader.wake()
      if (this.reader !== reader) { return }
      this.reader = undefined
      this.owner.onReader(false)
    }
    this.owner.onReader(true)
    if (signal.aborted) { leave() } else { signal.addEventListener('abort', () => { leave(signal.reason) }) }
    return this.follow(reader, leave)
  }

  private async * follow (reader: Reader, leave: () => void): AsyncGenerator<string> {
    let isDue = false
    const beat = every(this.owner.clock, KEEP_ALIVE, () => {
      isDue = true
      reader.wake()
    })
    try {
      yield `retry: ${SECOND}\n\n`
      while (this.reader === reader && !(this.isEnded && this.sent === this.count)) {
        if (this.sent < this.count || isDue) {
          isDue = false
          yield this.sent < this.count ? this.take() : ':\n\n'
        } else {
          await new Promise<void>(resolve => { reader.wake = resolve })
        }
      }
      if (reader.cut !== undefined) { yield frame('error', reader.cut) }
    } finally {
      beat.cancel()
      leave()
    }
  }

  private take (): string {
    let [text, count] = ['', this.sent]
    while (count < this.count && text.length <= AHEAD) { text += this.frames.at(count++ - this.dropped) }
    this.seek(count)
    const [keep, before] = [this.owner.keep(0), this.behind]
    while (this.dropped < this.sent && this.behind - (this.frames.first?.length ?? 0) >= keep) {
      this.behind -= this.frames.shift()?.length ?? 0
      this.dropped++
    }
    this.owner.keep(this.behind - before)
    if (!this.isFull) {
      this.room?.resolve()
      this.room = undefined
    }
    return text
  }

  private seek (count: number): void {
    let size = 0
    for (let at = Math.min(count, this.sent); at < Math.max(count, this.sent); at++) { size += this.frames.at(at - this.dropped)?.length ?? 0 }
    const change = count < this.sent ? -size : size
    this.behind += change
    this.ahead -= change
    this.sent = count
    this.owner.keep(change)
  }
}
