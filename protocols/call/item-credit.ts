import { ITEM_WINDOW, ITEM_WINDOW_BYTES } from './frames.ts'
import type { Call } from './call.ts'

/** Lets a provider's generator go on as its items are read. */
export class ItemCredit {
  private items = 0
  private bytes = 0

  constructor (private readonly call: Call) {}

  read (size: number): void {
    this.bytes += size
    if (++this.items < ITEM_WINDOW / 2 && this.bytes < ITEM_WINDOW_BYTES / 2) { return }
    this.call.credited += this.items
    this.items = this.bytes = 0
    this.call.lane?.credit(this.call)
  }
}
