import type { Beat } from './beat.ts'

/** Up to this many spans a second, all are kept. */
const MODEST = 1000
/** Above that, this many new traces a second are, so that an operator's call is not soon pushed out of the ring. */
const THINNED = 20

/** Decides which spans are kept whatever their outcome. */
export class Sampler {
  private seen = 0
  private begun = 0
  private continued = 0
  private wasBusy = false

  constructor (private readonly beat: Beat) {}

  /** For the first span of a trace. */
  begins (): boolean {
    return this.isModest() || this.begun++ < THINNED
  }

  /** A trace that is sampled upstream is kept whole, however busy others keep this agent. */
  continues (sampled: boolean): boolean {
    return this.isModest() || (sampled && this.continued++ < MODEST)
  }

  turn (): void {
    this.wasBusy = this.seen > MODEST
    this.seen = this.begun = this.continued = 0
    if (this.wasBusy) { this.beat.arm() }
  }

  private isModest (): boolean {
    if (this.seen++ === 0) { this.beat.arm() }
    return this.seen <= MODEST && !this.wasBusy
  }
}
