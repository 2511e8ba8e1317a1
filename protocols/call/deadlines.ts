import type { Clock, Timer } from '../clock.ts'

/** Carries its own links, so that watching it allocates nothing. */
export interface Expiring {
  /** On the monotonic clock. It may be moved later at any time; after moving it earlier, `watch` again. */
  deadline: number
  previous?: Expiring
  next?: Expiring
  /** It must be forgotten by the time this returns, or have moved its deadline. */
  expire(): void
}

/** One timer for any number of deadlines. */
export class Deadlines<Item extends Expiring> {
  size = 0
  private first?: Expiring
  private timer?: Timer
  private due = Infinity

  constructor (private readonly clock: Clock) {}

  watch (item: Item): void {
    if (!this.has(item)) {
      item.next = this.first
      if (this.first !== undefined) { this.first.previous = item }
      this.first = item
      this.size++
    }
    if (item.deadline < this.due) { this.arm(item.deadline) }
  }

  forget (item: Item): void {
    if (!this.has(item)) { return }
    if (item.previous === undefined) { this.first = item.next } else { item.previous.next = item.next }
    if (item.next !== undefined) { item.next.previous = item.previous }
    item.previous = item.next = undefined
    this.size--
  }

  /** Oldest first. */
  all (): Item[] {
    const items: Item[] = []
    for (let item = this.first; item !== undefined; item = item.next) { items.push(item as Item) }
    return items.reverse()
  }

  stop (): void {
    this.timer?.cancel()
    this.due = -Infinity
  }

  private has (item: Item): boolean {
    return item.previous !== undefined || this.first === item
  }

  private arm (due: number): void {
    this.timer?.cancel()
    this.due = due
    this.timer = this.clock.after(due - this.clock.monotonic(), () => { this.sweep() })
  }

  private sweep (): void {
    const now = this.clock.monotonic()
    let earliest = this.due = Infinity
    for (const item of this.all()) {
      if (item.deadline <= now) { item.expire() }
      if (item.deadline > now) { earliest = Math.min(earliest, item.deadline) }
    }
    // A sweep visits every item, so a long list is swept less often.
    const due = Math.max(earliest, now + 1 + this.size / 1000)
    if (due < this.due) { this.arm(due) }
  }
}
