import { quote } from '../../protocols/field-path.ts'
import { CAPABILITY_NAME, CAPABILITY_RULE } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { CapabilityRoute } from './capability-route.ts'
import { isPresent, matches } from './choice.ts'
import type { RouteParts } from './capability-route.ts'
import type { Selection } from './choice.ts'
import type { Route } from '../../protocols/call/call.ts'
import type { Cache, Offer, Roster } from '../discovery/cache.ts'

export interface Wanted extends Selection {
  tenant?: string
}

/** Turns a capability's name into its providers. */
export class Router {
  constructor (private readonly parts: RouteParts, private readonly cache: Cache, private readonly tenant: () => string) {}

  route (capability: string, wanted: Wanted): Route {
    return new CapabilityRoute(this.parts, this.roster(capability, wanted), wanted)
  }

  /** Asks afresh, so that it sees a `provide` that has just resolved. With nobody to ask, the cache answers if it can. */
  async find (capability: string, wanted: Wanted): Promise<Offer[]> {
    const roster = this.roster(capability, wanted)
    const present = (): Offer[] => roster.offers.filter(offer => isPresent(offer, this.parts.caller.link(offer.id)) && this.parts.caller.link(offer.id)?.isLeaving !== true)
    await this.parts.finder.lookUp(roster).catch(err => {
      if (present().length === 0 || (err as ReachError).code === 'DENIED') { throw err }
    })
    return present().filter(offer => matches(offer, wanted))
  }

  private roster (capability: string, { tenant = this.tenant() }: Wanted): Roster {
    const roster = this.cache.roster(tenant, capability)
    if (roster !== undefined) {
      roster.used = true
      return roster
    }
    if (typeof capability !== 'string' || !CAPABILITY_NAME.test(capability)) {
      throw new ReachError('INVALID_INPUT', `${quote(String(capability))} is not a capability name, which ${CAPABILITY_RULE}`)
    }
    return this.cache.addRoster(tenant, capability)
  }
}
