import type { Beat } from './beat.ts'

/** Up to this many new traces a second, all are kept. */
const MODEST = 1000
/** Above that, this many are, so that an operator's call is not soon pushed out of the ring. */
const THINNED = 20
/** Fewer for messages, each of which has a span at every listener. */
const MODEST_MESSAGES = 100
/** One trace may have several spans at an agent. */
const CONTINUED = 5 * MODEST

/** Counts a second's spans of one sort. */
class Pace {
  private count = 0
  private wasBusy = false

  constructor (private readonly beat: Beat, private readonly modest = MODEST) {}

  /** Counts one more. */
  isModest (): boolean {
    if (this.count++ === 0) { this.beat.arm() }
    return this.count <= this.modest && !this.wasBusy
  }

  /** Counts one more. */
  keeps (): boolean {
    return this.isModest() || this.count <= THINNED
  }

  turn (): void {
    this.wasBusy = this.count > this.modest
    this.count = 0
    if (this.wasBusy) { this.beat.arm() }
  }
}

/** Decides which spans are kept whatever their outcome. */
export class Sampler {
  private readonly begun: Pace
  private readonly published: Pace
  private readonly unsampled: Pace
  private continued = 0

  constructor (private readonly beat: Beat) {
    this.begun = new Pace(beat)
    this.published = new Pace(beat, MODEST_MESSAGES)
    this.unsampled = new Pace(beat)
  }

  /** For the first span of a trace. */
  begins (): boolean {
    return this.begun.keeps()
  }

  /** Apart from `begins`, so that a busy topic does not thin the calls' traces. */
  publishes (): boolean {
    return this.published.keeps()
  }

  /** A trace that is sampled upstream is kept whole, however busy others keep this agent. */
  continues (sampled: boolean): boolean {
    if (!sampled) { return this.unsampled.isModest() }
    this.beat.arm()
    return this.continued++ < CONTINUED
  }

  turn (): void {
    this.begun.turn()
    this.published.turn()
    this.unsampled.turn()
    this.continued = 0
  }
}
