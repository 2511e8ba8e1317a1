const FIRST_SLOTS = 4
const MOST_SLOTS = 1024

/**
 * Calls by id, where ids count up and most calls are short. A Map would do, but under this churn it
 * is rebuilt every few calls, and each discarded table keeps its calls alive through a garbage collection.
 */
export class IdTable<Item extends { readonly id: number }> {
  size = 0
  private slots = new Array<Item | undefined>(FIRST_SLOTS).fill(undefined)
  /** Calls that were still open when their slot came round again. */
  private readonly overtaken = new Map<number, Item>()

  get (id: number): Item | undefined {
    const item = this.slots[id & (this.slots.length - 1)]
    return item?.id === id ? item : this.overtaken.get(id)
  }

  add (item: Item): void {
    if (this.size * 4 > this.slots.length && this.slots.length < MOST_SLOTS) { this.grow() }
    this.place(item)
    this.size++
  }

  delete ({ id }: Item): void {
    const slot = id & (this.slots.length - 1)
    if (this.slots[slot]?.id === id) { this.slots[slot] = undefined } else { this.overtaken.delete(id) }
    this.size--
  }

  /** In order of id. */
  all (): Item[] {
    return [...this.overtaken.values(), ...this.slots.filter(item => item !== undefined)].sort((a, b) => a.id - b.id)
  }

  private place (item: Item): void {
    const slot = item.id & (this.slots.length - 1)
    const older = this.slots[slot]
    if (older !== undefined) { this.overtaken.set(older.id, older) }
    this.slots[slot] = item
  }

  private grow (): void {
    const items = this.slots.filter(item => item !== undefined)
    this.slots = new Array<Item | undefined>(this.slots.length * 4).fill(undefined)
    for (const item of items) { this.place(item) }
  }
}
