/** The trips that are on their way, and how much more may set out beside them. */
export class Trips {
  private readonly open = new Set<Promise<void>>()

  /** `wake` is called when a trip ends that had left no room. */
  constructor (public room: number, private readonly wake: () => void, private readonly failed: (err: unknown) => void) {}

  add (weight: number, journey: Promise<void>): void {
    this.room -= weight
    const trip = journey.catch(this.failed).finally(() => {
      const wasFull = this.room <= 0
      this.open.delete(trip)
      this.room += weight
      if (wasFull) { this.wake() }
    })
    this.open.add(trip)
  }

  /** Resolves when no trip is left, and `rested` has started no other. */
  async drain (rested: () => Promise<void>): Promise<void> {
    do {
      await Promise.all(this.open)
      this.wake()
      await rested()
    } while (this.open.size > 0)
  }
}
