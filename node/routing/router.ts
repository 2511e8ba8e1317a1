import { isTopicKey } from '../../protocols/broadcast/topic.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { toReachError } from '../../protocols/failure.ts'
import { checkCapabilityName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { BoundedMap } from '../bounded-map.ts'
import { Pins } from './affinity.ts'
import { CapabilityRoute } from './capability-route.ts'
import { Choice } from './choice.ts'
import { explain, inspect, measuresOf } from './explain.ts'
import { miss } from './no-choice.ts'
import { Pool } from './pool.ts'
import { Scorer } from './scorer.ts'
import { Selection, keyOf } from './selection.ts'
import type { Home } from './affinity.ts'
import type { Candidate } from './candidate.ts'
import type { RouteParts } from './capability-route.ts'
import type { Criteria } from './selection.ts'
import type { Route } from '../../protocols/call/call.ts'
import type { CachedCapability, Explanation, Measures } from '../../protocols/routing.ts'
import type { Cache, Offer, Roster } from '../discovery/cache.ts'

const MAX_SELECTIONS = 256
/** How long a fan-out that knows of providers waits to hear of more. */
const FRESHNESS_WAIT = 250

export interface Wanted extends Criteria {
  tenant?: string
}

/** Turns a capability's name into its providers. */
export class Router {
  private readonly parts: RouteParts
  private readonly pools = new WeakMap<Roster, Pool>()
  private readonly selections = new BoundedMap<string, Selection>(MAX_SELECTIONS)
  private readonly anyProvider = new Selection({})

  constructor (parts: Omit<RouteParts, 'pins' | 'scorer'>, private readonly cache: Cache) {
    this.parts = { ...parts, pins: new Pins(parts.clock, parts.events), scorer: new Scorer(parts.events) }
  }

  route (capability: string, wanted: Wanted, session?: string, home?: Home): Route {
    const selection = this.selection(wanted)
    const route = new CapabilityRoute(this.parts, this.pool(this.roster(capability, wanted)), selection, session)
    if (home !== undefined) { route.follow(home) }
    return route
  }

  /** Asks afresh, so that it sees a `provide` that has just resolved. */
  async find (capability: string, wanted: Wanted): Promise<Array<Offer & { measures: Measures }>> {
    const choice = this.choice(capability, wanted)
    await this.refresh(choice)
    const now = this.parts.clock.monotonic()
    return this.living(choice).map(candidate => ({ ...candidate.offer, measures: measuresOf(candidate, now) }))
  }

  /** Every provider to fan out to. Throws, as a call would, if there is none. */
  async all (capability: string, wanted: Wanted): Promise<Offer[]> {
    const { clock, events } = this.parts
    const choice = this.choice(capability, wanted)
    const denial = choice.pool.refuse()
    if (denial !== undefined) { throw toReachError(denial) }
    const refreshed = this.refresh(choice)
    if (choice.pool.roster.looked) { await waitUpTo(clock, FRESHNESS_WAIT, refreshed) }
    if (!choice.pool.roster.looked || this.living(choice).length === 0) { await refreshed }
    const living = this.living(choice)
    if (living.length === 0) { throw toReachError(miss(choice, clock.monotonic(), events)) }
    return living.map(({ offer }) => offer)
  }

  /** From the cache alone if a call would be, so that it shows what the call would see. */
  async explain (capability: string, wanted: Wanted, session?: string): Promise<Explanation> {
    const choice = this.choice(capability, wanted, session)
    if (!choice.pool.roster.looked || this.living(choice).length === 0) { await this.refresh(choice) }
    return explain(choice, this.parts.adapters, this.parts.clock.monotonic())
  }

  inspect (): CachedCapability[] {
    return this.cache.rosters.filter(({ capability }) => !isTopicKey(capability)).map(roster => inspect(this.pool(roster), this.parts.clock.monotonic()))
  }

  /** With nobody to ask, the cache answers if it can. */
  private async refresh (choice: Choice): Promise<void> {
    if (choice.pool.denial !== undefined) { return }
    await this.parts.finder.lookUp(choice.pool.roster).catch(err => {
      if (!choice.pool.candidates.some(candidate => choice.isAlive(candidate)) || (err as ReachError).code === 'DENIED') { throw err }
    })
  }

  private living (choice: Choice): Candidate[] {
    const now = this.parts.clock.monotonic()
    return choice.pool.candidates.filter(candidate => choice.isAlive(candidate) && choice.selection.fault(candidate, now) === undefined)
  }

  private choice (capability: string, wanted: Wanted, session?: string): Choice {
    const selection = this.selection(wanted)
    return new Choice(this.parts, this.pool(this.roster(capability, wanted)), selection, session)
  }

  private selection (criteria: Criteria): Selection {
    const key = keyOf(criteria)
    if (key === '') { return this.anyProvider }
    let selection = this.selections.get(key)
    if (selection === undefined) { this.selections.set(key, selection = new Selection(criteria)) }
    return selection
  }

  private pool (roster: Roster): Pool {
    let pool = this.pools.get(roster)
    if (pool === undefined) { this.pools.set(roster, pool = new Pool(roster, this.parts)) }
    return pool
  }

  private roster (capability: string, { tenant = this.parts.self().tenant }: Wanted): Roster {
    const roster = this.cache.roster(tenant, capability)
    if (roster !== undefined) {
      roster.used = true
      return roster
    }
    checkCapabilityName(capability)
    return this.cache.addRoster(tenant, capability)
  }
}
