import { SECOND } from '../../protocols/limits.ts'
import { listOf } from '../../protocols/policy.ts'
import { duration } from '../duration.ts'
import { NamePatterns } from './patterns.ts'
import { Subject } from './subject.ts'
import type { Who } from './subject.ts'
import type { PolicyQuota } from '../../protocols/policy.ts'

/** One of a tenant's quotas. */
export class Quota {
  readonly name: string
  /** The milliseconds in which a caller earns one call. */
  readonly interval: number
  readonly burst: number
  readonly queue: number
  /** As it was written, such as `10 in 1m`. */
  readonly rate: string
  private readonly subject: Subject
  private readonly capabilities: NamePatterns

  constructor (given: PolicyQuota, tenant: string, index: number) {
    const { name = `${tenant}#quota${index + 1}`, capabilities = '*', rate, per, burst = Math.ceil(rate), queue = 0 } = given
    this.name = name
    this.interval = (per === undefined ? SECOND : duration.parse(per)) / rate
    this.burst = burst
    this.queue = queue
    this.rate = `${rate} in ${per ?? '1s'}`
    this.subject = new Subject(given, '*')
    this.capabilities = new NamePatterns(listOf(capabilities))
  }

  /** The first that fits. One that fits only by a name that the caller chose counts if it is slower, so that no name buys a higher rate. */
  static among (quotas: Quota[], who: Who, capability: string): Quota | undefined {
    let slowest: Quota | undefined
    for (const quota of quotas.filter(({ subject, capabilities }) => subject.includes(who) && capabilities.covers(capability))) {
      if (quota.interval >= (slowest?.interval ?? 0)) { slowest = quota }
      if (quota.subject.vouchesFor(who)) { break }
    }
    return slowest
  }
}
