import type { Candidate } from './candidate.ts'

/** `troubled` is a last resort: its connection is silent or broken, it is stopping, or it keeps failing its probes. */
export type Standing = 'ready' | 'troubled' | 'out'

export interface Judge {
  standing(candidate: Candidate, now: number): Standing
}

/** Providers count as equally fast up to this multiple of the best latency, plus the slack. */
const TOLERANCE = 2
const SLACK = 1
/** How many others a busy provider is compared with. */
const NEIGHBOURS = 4
const GOLDEN_RATIO = 0.6180339887

/**
 * Takes providers in turn. Each earns its share of a call on every lap, and is called when it has earned a
 * whole one, so equal providers get equal numbers and a choice costs the same among any number.
 */
export class Rotation {
  /** The latency up to which providers count as equal. */
  tolerated = Infinity
  private topMerit = 0
  private cursor: number
  private credits: Float64Array

  /** `phase` is random, so that callers that make one call each do not all choose alike. */
  constructor (readonly candidates: Candidate[], phase: number) {
    this.cursor = Math.floor(phase * candidates.length)
    this.credits = Float64Array.from(candidates, (_, index) => (phase * 1024 + index * GOLDEN_RATIO) % 1)
  }

  /** A copy, to see the next choice without making it. */
  fork (): Rotation {
    return Object.assign(new Rotation(this.candidates, 0), { ...this, credits: this.credits.slice() })
  }

  next (judge: Judge, now: number): Candidate | undefined {
    const { candidates, credits } = this
    if (candidates.length === 1) { return judge.standing(candidates[0], now) === 'out' ? undefined : candidates[0] }
    let fallback: Candidate | undefined
    let fallbackMerit = -1
    for (let step = 0; step < candidates.length; step++) {
      const index = this.cursor = (this.cursor + 1) % candidates.length
      if (index === 0 || this.topMerit === 0) { this.survey(judge, now) }
      const candidate = candidates[index]
      const standing = judge.standing(candidate, now)
      if (standing === 'out') { continue }
      const merit = standing === 'ready' ? candidate.merit(this.tolerated) : 0
      if (merit > 0) {
        if (candidate.wantsProbe(this.tolerated, now)) { return candidate }
        credits[index] += Math.min(1, merit / this.topMerit)
        if (credits[index] >= 1) {
          credits[index]--
          return this.leastBusy(index, merit, judge, now)
        }
      }
      if (merit > fallbackMerit) {
        fallback = candidate
        fallbackMerit = merit
      }
    }
    return fallback
  }

  /** Once a lap: what the shares are measured against. */
  survey (judge: Judge, now: number): void {
    let best = Infinity
    for (const candidate of this.candidates) {
      if (candidate.latency < best && judge.standing(candidate, now) === 'ready') { best = candidate.latency }
    }
    this.tolerated = TOLERANCE * best + SLACK
    this.topMerit = Number.MIN_VALUE
    for (const candidate of this.candidates) {
      const merit = candidate.merit(this.tolerated)
      if (merit > this.topMerit && judge.standing(candidate, now) === 'ready') { this.topMerit = merit }
    }
  }

  /** The call goes to a neighbour that has room where this one has none, or that even with it would be no busier. */
  private leastBusy (index: number, merit: number, judge: Judge, now: number): Candidate {
    const { candidates, tolerated } = this
    let chosen = candidates[index]
    let burden = chosen.load(now) / merit
    let isFull = chosen.load(now) >= chosen.concurrency
    for (let step = 1; burden > 0 && step <= NEIGHBOURS && step < candidates.length; step++) {
      const other = candidates[(index + step) % candidates.length]
      const load = other.load(now)
      const otherMerit = other.merit(tolerated)
      const hasRoom = load < other.concurrency
      const isBetter = (isFull && hasRoom && !other.isSlow(tolerated)) || ((isFull || hasRoom) && (load + 1) / otherMerit <= burden)
      if (isBetter && judge.standing(other, now) === 'ready') {
        chosen = other
        burden = load / otherMerit
        isFull = !hasRoom
      }
    }
    return chosen
  }
}
