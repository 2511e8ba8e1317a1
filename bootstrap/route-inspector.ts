import { checkSettings, settings } from '../node/options.ts'
import { EXPLAIN_INTENT, intentQuery } from '../protocols/catalog.ts'
import { quote } from '../protocols/field-path.ts'
import { SECOND } from '../protocols/limits.ts'
import { denial } from '../protocols/membership/trust.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { ASK_AGENT, EXPLAIN, INSPECT, routeQuery } from '../protocols/routing.ts'
import type { Directory } from './directory.ts'
import type { Member } from '../node/member/member.ts'
import type { IntentExplanation, IntentQuery } from '../protocols/catalog.ts'
import type { CachedCapability, Explanation, RouteQuery } from '../protocols/routing.ts'

/** The agent may have to look the capability up first, or wait for its `decide` hook. */
const PATIENCE = { timeout: 14 * SECOND }

/** Asks a live agent how it routes. */
export class RouteInspector {
  constructor (private readonly member: Member, private readonly directory: Directory) {
    member.services.provide(ASK_AGENT, async ({ agent, query }, from) => {
      if (from.kind !== 'hub') { throw denial('stranger', 'only a hub may look at how an agent routes.') }
      return this.askOwn(agent, query)
    })
  }

  async explain (agent: string, query: RouteQuery): Promise<Explanation> {
    return EXPLAIN.reply.parse(await this.ask(agent, checkSettings(settings(routeQuery.shape), query, 'explain')))
  }

  async explainIntent (agent: string, query: IntentQuery): Promise<IntentExplanation> {
    return EXPLAIN_INTENT.reply.parse(await this.ask(agent, checkSettings(settings(intentQuery.shape), query, 'explainIntent')))
  }

  async inspect (agent: string): Promise<CachedCapability[]> {
    return INSPECT.reply.parse(await this.ask(agent))
  }

  private async ask (agent: string, query?: RouteQuery | IntentQuery): Promise<unknown> {
    const id = this.find(agent)
    const hub = this.directory.entries.get(id)?.hub ?? this.member.id
    return hub === this.member.id ? this.askOwn(id, query) : this.member.services.request(hub, ASK_AGENT, { agent: id, query }, PATIENCE)
  }

  private async askOwn (id: string, query?: RouteQuery | IntentQuery): Promise<unknown> {
    const { services } = this.member
    if (query === undefined) { return services.request(id, INSPECT, null, PATIENCE) }
    return 'text' in query ? services.request(id, EXPLAIN_INTENT, query, PATIENCE) : services.request(id, EXPLAIN, query, PATIENCE)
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
