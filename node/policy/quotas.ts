import { BoundedMap } from '../bounded-map.ts'
import { Turnstile } from '../providing/turnstile.ts'
import type { Quota } from './quota.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Limits, Pace } from '../providing/turnstile.ts'
import type { Work } from '../providing/work.ts'

const MAX_BUCKETS = 65_536

/** One caller's tokens for one capability. It outlives a policy, so that applying one hands out no fresh burst. */
class Bucket implements Pace, Limits {
  readonly bound = 'quota'
  readonly concurrency = Infinity
  readonly pace = this
  readonly turnstile: Turnstile
  /** The calls that it has made and not yet earned back, as of `at`. */
  private spent = 0
  private at = 0

  constructor (public quota: Quota, private readonly parts: { clock: Clock, events: Events }) {
    this.turnstile = new Turnstile(this, parts)
  }

  get queue (): number {
    return this.quota.queue
  }

  get isFresh (): boolean {
    return this.delay(this.quota.burst - 1) === 0
  }

  delay (ahead = 0): number {
    const { interval, burst } = this.quota
    const now = this.parts.clock.monotonic()
    this.spent = Math.max(0, Math.min(burst, this.spent) - (now - this.at) / interval)
    this.at = now
    return Math.max(0, (this.spent + ahead + 1 - burst) * interval)
  }

  started (): void {
    this.spent++
  }

  explain (label: string, retryAfter: number, isFull: boolean): string {
    const { name, rate, burst } = this.quota
    return `${label} has spent its quota "${name}", of ${rate} with a burst of ${burst}${isFull ? '' : ', and this call\'s turn would come after its deadline'}. Try again in ${retryAfter} ms.`
  }
}

/** What each caller has spent at this provider. */
export class Quotas {
  private readonly buckets: BoundedMap<string, Bucket>

  constructor (private readonly parts: { clock: Clock, events: Events }) {
    this.buckets = new BoundedMap(MAX_BUCKETS, bucket => { if (!bucket.isFresh) { parts.events.refuse('quota buckets') } })
  }

  /** Calls `start` when the caller's quota lets the run go on, or refuses the run. */
  spend (quota: Quota, run: Work, start: () => void): void {
    const { caller: { id, name, named, tenant }, arrival: { capability } } = run
    // Replicas share a fixed name's quota, since its invite may admit any number. A chosen name is anybody's to take.
    const key = `${named ? `${tenant}/${name}` : id} ${capability}`
    let bucket = this.buckets.get(key)
    if (bucket === undefined) { this.buckets.set(key, bucket = new Bucket(quota, this.parts)) }
    bucket.quota = quota
    const { turnstile } = bucket
    const pass = (): void => {
      turnstile.leave()
      start()
    }
    if (turnstile.tryEnter()) { return pass() }
    const label = `"${name}", calling "${capability}",`
    // A task waits in its store. Here it would hold a place that other senders' tasks need.
    if (run.task === undefined) { turnstile.wait(run, label, pass) } else { turnstile.turnAway(run, label) }
  }
}
