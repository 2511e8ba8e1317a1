import { checkSettings, settings } from '../node/options.ts'
import { EXPLAIN_INTENT, intentQuery } from '../protocols/catalog.ts'
import { quote } from '../protocols/field-path.ts'
import { SECOND } from '../protocols/limits.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { EXPLAIN, INSPECT, routeQuery } from '../protocols/routing.ts'
import type { Canvass } from './canvass.ts'
import type { Entry } from './directory.ts'
import type { IntentExplanation, IntentQuery } from '../protocols/catalog.ts'
import type { CachedCapability, Explanation, RouteQuery } from '../protocols/routing.ts'

/** The agent may have to look the capability up first, or wait for its `decide` hook. */
const PATIENCE = 14 * SECOND

/** Asks a live agent how it routes. */
export class RouteInspector {
  constructor (private readonly canvass: Canvass) {}

  async explain (agent: string, query: RouteQuery): Promise<Explanation> {
    const checked = checkSettings(settings(routeQuery.shape), query, 'explain')
    return this.canvass.ask(this.find(agent), EXPLAIN, checked, PATIENCE)
  }

  async explainIntent (agent: string, query: IntentQuery): Promise<IntentExplanation> {
    const checked = checkSettings(settings(intentQuery.shape), query, 'explainIntent')
    return this.canvass.ask(this.find(agent), EXPLAIN_INTENT, checked, PATIENCE)
  }

  async inspect (agent: string): Promise<CachedCapability[]> {
    return this.canvass.ask(this.find(agent), INSPECT, null, PATIENCE)
  }

  /** Replicas measure apart, so a name must fit one agent. */
  private find (agent: string): Entry {
    const found = this.canvass.online({ agent })
    if (found.length === 1) { return found[0] }
    if (found.length > 1) {
      throw new ReachError('INVALID_INPUT', `${found.length} agents are named ${quote(agent)}. Give one's peer id: ${found.slice(0, 5).map(({ card }) => `${card.id} (tenant ${card.credential.tenant})`).join(', ')}.`)
    }
    const [near] = nearNames(agent, new Set(this.canvass.online().map(({ card }) => card.credential.name)))
    throw new ReachError('NO_PROVIDER', `no agent named ${quote(agent)} is online. ${near === undefined ? '`reach agents list` shows those that are.' : `Did you mean "${near}"?`}`)
  }
}
