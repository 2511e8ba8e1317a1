import { SECOND } from '../../protocols/limits.ts'
import type { Capability } from '../../protocols/card.ts'
import type { Random } from '../../protocols/random.ts'

const DEFAULTS = { failureRate: 0.4, window: 30 * SECOND, consecutive: 5, cooldown: 5 * SECOND }
/** A share of fewer calls than this says little. */
const MIN_CALLS = 10
const BUCKETS = 6
const MAX_COOLDOWNS = 6

export type BreakerState = 'closed' | 'open' | 'half-open'

/** Stops calls to one provider's capability while it keeps failing, and lets one through now and then to find out. */
export class Breaker {
  /** When the next probe may go. Minus infinity while it is closed. */
  probeAt = -Infinity
  private readonly settings: typeof DEFAULTS
  private openedAt = 0
  private cooldowns = 1
  private streak = 0
  /** Newest first. */
  private buckets = [{ calls: 0, failures: 0, until: -Infinity }]

  constructor (own: Capability['breaker'], private readonly random: Random) {
    const { failureRate = DEFAULTS.failureRate, window = DEFAULTS.window, consecutive = DEFAULTS.consecutive, cooldown = DEFAULTS.cooldown } =
      own === false ? { failureRate: Infinity, consecutive: Infinity } : own ?? {}
    this.settings = { failureRate, window, consecutive, cooldown }
  }

  get isClosed (): boolean {
    return this.probeAt === -Infinity
  }

  state (now: number): BreakerState {
    if (this.isClosed) { return 'closed' }
    return now < this.probeAt ? 'open' : 'half-open'
  }

  /** A probe that never comes back holds up the next for one cooldown only. */
  sent (now: number): void {
    if (!this.isClosed) { this.rest(now) }
  }

  /** A call ended in a way that says nothing of the provider. If it was the probe, another may go. */
  passed (sentAt: number, now: number): void {
    if (this.isProbe(sentAt)) { this.probeAt = now }
  }

  /** Returns whether this closed it. */
  succeeded (sentAt: number, now: number): boolean {
    if (this.isClosed) {
      this.streak = 0
      this.bucket(now).calls++
    } else if (this.isProbe(sentAt)) {
      this.probeAt = -Infinity
      return true
    }
    return false
  }

  /** Returns whether this opened it. */
  failed (sentAt: number, now: number): boolean {
    if (!this.isClosed) {
      if (this.isProbe(sentAt)) {
        this.cooldowns = Math.min(MAX_COOLDOWNS, 2 * this.cooldowns)
        this.rest(now)
      }
      return false
    }
    const bucket = this.bucket(now)
    bucket.calls++
    bucket.failures++
    const [calls, failures] = this.buckets.reduce(([calls, failures], next) => [calls + next.calls, failures + next.failures], [0, 0])
    if (++this.streak < this.settings.consecutive && (calls < MIN_CALLS || failures < this.settings.failureRate * calls)) { return false }
    this.openedAt = now
    this.cooldowns = 1
    this.streak = 0
    this.buckets = [{ calls: 0, failures: 0, until: -Infinity }]
    this.rest(now)
    return true
  }

  /** Calls that were already on their way when it opened are no probes. */
  private isProbe (sentAt: number): boolean {
    return !this.isClosed && sentAt > this.openedAt
  }

  /** With jitter, so that callers that saw one outage do not probe in step. */
  private rest (now: number): void {
    this.probeAt = now + this.cooldowns * this.settings.cooldown * (1 - this.random.fraction() / 4)
  }

  private bucket (now: number): Breaker['buckets'][number] {
    if (now >= this.buckets[0].until) {
      const span = this.settings.window / BUCKETS
      this.buckets = [{ calls: 0, failures: 0, until: now + span }, ...this.buckets.filter(({ until }) => until - span > now - this.settings.window)]
    }
    return this.buckets[0]
  }
}
