import type { Timer } from '../../protocols/clock.ts'

/** Something that is due at a virtual time. */
export class Appointment implements Timer {
  constructor (readonly at: number, readonly order: number, public keep: (() => void) | undefined) {}

  cancel (): void {
    this.keep = undefined
  }
}

const isBefore = (a: Appointment, b: Appointment): boolean => a.at < b.at || (a.at === b.at && a.order < b.order)

/** Virtual time, and all that is due in it: a binary heap, in which ties go by order of booking. */
export class Agenda {
  /** Milliseconds since the run began. */
  now = 0
  /** How many appointments have been kept since time last moved. */
  keptThisInstant = 0
  /** How often the clock has been read since the last appointment. */
  reads = 0
  onBooked?: () => void
  private readonly heap: Appointment[] = []
  private booked = 0

  after (ms: number, keep: () => void): Appointment {
    const { heap } = this
    const appointment = new Appointment(this.now + ms, this.booked++, keep)
    let at = heap.length
    for (let parent = (at - 1) >> 1; at > 0 && isBefore(appointment, heap[parent]); at = parent, parent = (at - 1) >> 1) { heap[at] = heap[parent] }
    heap[at] = appointment
    this.onBooked?.()
    return appointment
  }

  /** Infinity if nothing is booked. */
  get nextAt (): number {
    while (this.heap.length > 0 && this.heap[0].keep === undefined) { this.shift() }
    return this.heap.length > 0 ? this.heap[0].at : Infinity
  }

  /** Moves time to the next appointment, and keeps it. */
  step (): void {
    const { at, keep } = this.shift()
    this.keptThisInstant = at > this.now ? 0 : this.keptThisInstant + 1
    this.reads = 0
    this.now = Math.max(this.now, at)
    keep?.()
  }

  private shift (): Appointment {
    const { heap } = this
    const [first, last] = [heap[0], heap.pop() as Appointment]
    if (first === last) { return first }
    let at = 0
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) { child++ }
      if (!isBefore(heap[child], last)) { break }
      heap[at] = heap[child]
    }
    heap[at] = last
    return first
  }
}
