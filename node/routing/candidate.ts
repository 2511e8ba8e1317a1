import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { hashText } from './affinity.ts'
import { Breaker } from './breaker.ts'
import type { Random } from '../../protocols/random.ts'
import type { Rating } from '../../protocols/ratings.ts'
import type { Offer } from '../discovery/cache.ts'
import type { Tally } from '../telemetry/tally.ts'

const LATENCY_GAIN = 0.2
const SUCCESS_GAIN = 0.1
/** A provider is not called slow until it has cost this much in a row, so that a pause of either process condemns nobody. */
const SLOW_EVIDENCE = 25
/** The least that slowness or errors leave of a provider's weight, so that its recovery is seen. */
const LEAST_SHARE = 0.01
const REPORT_LIFE = 250
const REMEASURE_AFTER = 10 * SECOND
export const MEASURES_LIFE = MINUTE
export const NEUTRAL_RATING = 3
/** Imagined neutral raters, who keep a few real ones from deciding much. */
const PRIOR_RATERS = 2

/** One provider's capability, and what this caller has seen of it. */
export class Candidate {
  readonly hash: number
  breaker: Breaker
  /** This caller's calls that it has. */
  pending = 0
  /** A moving average, in milliseconds. Infinite until measured. */
  latency = Infinity
  successRate = 1
  /** How many outcomes were measured. */
  calls = 0
  usedAt = -Infinity
  weight = 1
  concurrency = Infinity
  /** Kept here, so that counting a call takes no search. */
  tally?: Tally = undefined
  private last = 0
  private beforeLast = 0
  private lateBy = 0
  private othersLoad = 0
  private othersLoadUntil = 0

  constructor (public offer: Offer, private readonly random: Random) {
    this.hash = hashText(offer.id)
    this.breaker = this.declare()
  }

  get rating (): Rating | undefined {
    return this.offer.known.ratings?.get(this.offer.capability.name)
  }

  /** A new card may be a new release, so old failures are not held against it. */
  renew (offer: Offer): void {
    const isNewCard = offer.card !== this.offer.card
    this.offer = offer
    if (!isNewCard) { return }
    this.breaker = this.declare()
    this.successRate = 1
  }

  /** Calls that it is running or has queued: ours, and other callers' as of a recent reply. */
  load (now: number): number {
    return now < this.othersLoadUntil ? this.pending + this.othersLoad : this.pending
  }

  /** A report soon lapses, since a provider that is avoided sends no newer one. */
  reported (load: number, now: number): void {
    this.othersLoad = Math.max(0, load - this.pending)
    this.othersLoadUntil = now + Math.max(REPORT_LIFE, Math.min(this.last, REMEASURE_AFTER))
  }

  /** `tolerated` is the latency up to which providers count as equal. */
  timed (ms: number, tolerated: number): void {
    this.latency = this.latency === Infinity ? ms : this.latency + LATENCY_GAIN * (ms - this.latency)
    this.beforeLast = this.last
    this.last = ms
    if (tolerated !== Infinity) { this.lateBy = ms > tolerated ? this.lateBy + ms - tolerated : 0 }
  }

  judged (succeeded: boolean): void {
    this.calls++
    this.successRate += SUCCESS_GAIN * (Number(succeeded) - this.successRate)
  }

  /** One slow call, such as a long job, is not slowness. */
  isSlow (tolerated: number): boolean {
    return this.lateBy >= SLOW_EVIDENCE && this.pace > tolerated
  }

  /** Its declared weight, corrected by latency, errors and ratings. */
  merit (tolerated: number): number {
    const speed = this.isSlow(tolerated) ? (tolerated / this.pace) ** 3 : 1
    const { rating } = this
    const esteem = rating === undefined ? 1 : 2 ** ((rating.score - NEUTRAL_RATING) * rating.raters / (rating.raters + PRIOR_RATERS))
    return this.weight * esteem * Math.max(LEAST_SHARE, speed * this.successRate * this.successRate)
  }

  /** Whether it should get a call out of turn, to see whether it has recovered. */
  wantsProbe (tolerated: number, now: number): boolean {
    return !this.breaker.isClosed || (this.isSlow(tolerated) && now - this.usedAt > Math.max(REMEASURE_AFTER, 30 * this.last))
  }

  private get pace (): number {
    return Math.min(this.last, this.beforeLast, this.latency)
  }

  private declare (): Breaker {
    const { weight = 1, concurrency = Infinity, breaker } = this.offer.capability
    this.weight = weight
    this.concurrency = concurrency
    return new Breaker(breaker, this.random)
  }
}
