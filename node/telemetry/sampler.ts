import type { Beat } from './beat.ts'

/** Up to this many new traces a second, all are kept. */
const MODEST = 1000
/** Above that, this many are, so that an operator's call is not soon pushed out of the ring. */
const THINNED = 20
/** One trace may have several spans at an agent. */
const CONTINUED = 5 * MODEST

/** Counts a second's spans of one sort. */
class Pace {
  count = 0
  private wasBusy = false

  constructor (private readonly beat: Beat) {}

  /** Counts one more. */
  isModest (): boolean {
    if (this.count++ === 0) { this.beat.arm() }
    return this.count <= MODEST && !this.wasBusy
  }

  turn (): void {
    this.wasBusy = this.count > MODEST
    this.count = 0
    if (this.wasBusy) { this.beat.arm() }
  }
}

/** Decides which spans are kept whatever their outcome. */
export class Sampler {
  private readonly begun: Pace
  private readonly unsampled: Pace
  private continued = 0

  constructor (private readonly beat: Beat) {
    this.begun = new Pace(beat)
    this.unsampled = new Pace(beat)
  }

  /** For the first span of a trace. */
  begins (): boolean {
    return this.begun.isModest() || this.begun.count <= THINNED
  }

  /** A trace that is sampled upstream is kept whole, however busy others keep this agent. */
  continues (sampled: boolean): boolean {
    if (!sampled) { return this.unsampled.isModest() }
    this.beat.arm()
    return this.continued++ < CONTINUED
  }

  turn (): void {
    this.begun.turn()
    this.unsampled.turn()
    this.continued = 0
  }
}
