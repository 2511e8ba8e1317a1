import { checkSettings } from '../node/options.ts'
import { quote } from '../protocols/field-path.ts'
import { SECOND } from '../protocols/limits.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { EXPLAIN, INSPECT, routeQuery } from '../protocols/routing.ts'
import type { Directory } from './directory.ts'
import type { Services } from '../node/member/services.ts'
import type { CachedCapability, Explanation, RouteQuery } from '../protocols/routing.ts'

/** The agent may have to look the capability up first. */
const PATIENCE = { timeout: 10 * SECOND }

/** Asks a live agent how it routes. */
export class RouteInspector {
  constructor (private readonly services: Services, private readonly directory: Directory) {}

  async explain (agent: string, query: RouteQuery): Promise<Explanation> {
    const checked = checkSettings(routeQuery.strict(), query, 'explain')
    return this.services.request(this.find(agent), EXPLAIN, checked, PATIENCE)
  }

  async inspect (agent: string): Promise<CachedCapability[]> {
    return this.services.request(this.find(agent), INSPECT, null, PATIENCE)
  }

  /** Replicas measure apart, so a name must fit one agent. */
  private find (agent: string): string {
    const online = [...this.directory.entries.values()].filter(({ presence }) => presence === 'online').map(({ card }) => card.credential).filter(({ kind }) => kind === 'agent')
    const found = online.filter(({ id, name }) => agent === id || agent === name)
    if (found.length === 1) { return found[0].id }
    if (found.length > 1) {
      throw new ReachError('INVALID_INPUT', `${found.length} agents are named ${quote(agent)}. Give one's peer id: ${found.slice(0, 5).map(({ id, tenant }) => `${id} (tenant ${tenant})`).join(', ')}.`)
    }
    const [near] = nearNames(agent, new Set(online.map(({ name }) => name)))
    throw new ReachError('NO_PROVIDER', `no agent named ${quote(agent)} is online. ${near === undefined ? '`reach agents list` shows those that are.' : `Did you mean "${near}"?`}`)
  }
}
