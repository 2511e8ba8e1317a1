import { Fifo } from '../fifo.ts'
import { ITEM_WINDOW, ITEM_WINDOW_BYTES } from './frames.ts'

/** What a generator has yielded and its caller has not read. It slows the generator, and is sent again after a break. */
export class UnreadItems {
  /** Lets the generator go on. */
  wake?: () => void = undefined
  private readonly items = new Fifo<Uint8Array>()
  private bytes = 0
  private read = 0

  get hasRoom (): boolean {
    return this.items.length < ITEM_WINDOW && this.bytes < ITEM_WINDOW_BYTES
  }

  add (item: Uint8Array): void {
    this.items.push(item)
    this.bytes += item.length
  }

  /** The caller has now read this many in all. Returns the bytes that this frees. */
  credit (read: number): number {
    const before = this.bytes
    for (; this.read < read && this.items.length > 0; this.read++) { this.bytes -= this.items.shift()?.length ?? 0 }
    if (this.hasRoom) { this.wake?.() }
    return before - this.bytes
  }

  after (received: number): Uint8Array[] {
    return this.items.toArray().slice(Math.max(0, received - this.read))
  }
}
