import { interestKey } from '../../protocols/directory.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { missing } from './concerns.ts'
import type { Concern } from '../../protocols/alerts.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Catalog } from '../catalog.ts'

/** A provider that is just starting is not missing. */
const GRACE = 2 * SECOND
const FORGOTTEN = 15 * MINUTE
const MAX_MISSES = 256
const MAX_FROM_ONE = 16

/** The capabilities that were called and that nobody provides, until somebody does or nobody asks. */
export class Misses {
  private readonly misses = new Map<string, { interest: Interest, asker: string, concern: Concern, first: number, last: number }>()

  constructor (private readonly catalog: Catalog, private readonly clock: Clock, private readonly events: Events) {}

  add (interest: Interest, from: Credential): void {
    const [key, now] = [interestKey(interest), this.clock.monotonic()]
    const known = this.misses.get(key)
    if (known !== undefined) {
      known.last = now
    } else if (this.misses.size >= MAX_MISSES || [...this.misses.values()].filter(({ asker }) => asker === from.id).length >= MAX_FROM_ONE) {
      this.events.refuse('missing capabilities', from.id)
    } else if (!this.isProvided(interest)) {
      this.misses.set(key, { interest, asker: from.id, concern: missing(interest, from.name, this.catalog.near(interest, from)), first: now, last: now })
    }
  }

  review (): Concern[] {
    const now = this.clock.monotonic()
    for (const [key, { interest, last }] of this.misses) {
      if (now - last > FORGOTTEN || this.isProvided(interest)) { this.misses.delete(key) }
    }
    return [...this.misses.values()].filter(({ first }) => now - first >= GRACE).map(({ concern }) => concern)
  }

  private isProvided (interest: Interest): boolean {
    return this.catalog.find(interest, interest.tenant).some(({ card }) => this.catalog.policy.mayProvide(card.credential, interest.capability))
  }
}
