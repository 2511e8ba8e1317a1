/** Keeps the last `size` items. It grows as they come, so an idle agent holds nothing. */
export class Ring<Item> {
  private readonly items: Item[] = []
  private next = 0

  constructor (private readonly size: number) {}

  add (item: Item): void {
    this.items[this.next] = item
    this.next = (this.next + 1) % this.size
  }

  /** Oldest first. */
  get all (): Item[] {
    return [...this.items.slice(this.next), ...this.items.slice(0, this.next)]
  }
}
