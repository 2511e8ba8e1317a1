import { z } from 'zod'
import { Fifo } from '../../protocols/fifo.ts'
import { SECOND } from '../../protocols/limits.ts'
import { settings } from '../options.ts'
import type { Pace } from './turnstile.ts'
import type { Clock } from '../../protocols/clock.ts'

const MAX_CALLS = 1_000_000

export const rateSetting = z.union([
  z.number().positive().max(MAX_CALLS).transform(rate => {
    const calls = Math.max(1, Math.floor(rate))
    return { calls, per: SECOND * calls / rate }
  }),
  settings({ calls: z.number().int().positive().max(MAX_CALLS), per: z.number().positive() })
], 'must be calls a second, or { calls, per } with per in milliseconds')

export type Rate = z.output<typeof rateSetting>

/** No window of `per` milliseconds holds more than `calls` starts. A token bucket would let twice that through, past the limit that it protects. */
export class RateLimit implements Pace {
  readonly bound = 'capability rate'
  private readonly starts = new Fifo<number>()

  constructor (readonly rate: Rate, private readonly clock: Clock) {}

  delay (ahead = 0): number {
    const { starts, rate: { calls, per } } = this
    const now = this.clock.monotonic()
    while ((starts.first ?? Infinity) + per <= now) { starts.shift() }
    const place = starts.length + ahead - calls
    if (place < 0) { return 0 }
    return (starts.at(place % calls) ?? now) + per * (1 + Math.floor(place / calls)) - now
  }

  explain (label: string, retryAfter: number, isFull: boolean): string {
    const { calls, per } = this.rate
    return `${label} takes ${calls} call${calls === 1 ? '' : 's'} in ${Math.round(per)} ms, and ${isFull ? 'its queue is full' : 'this one\'s turn would come after its deadline'}. Try again in ${retryAfter} ms, or add providers.`
  }

  started (): void {
    this.starts.push(this.clock.monotonic())
  }
}
