import { ReachError } from '../../../protocols/reach-error.ts'
import { healthRoutes } from '../../http/health.ts'
import { by, counter, exposition } from '../../telemetry/exposition.ts'
import { unknownPath } from '../core/failure.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Observable } from '../../telemetry/interface.ts'
import type { Door, Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'
import type { Hono } from 'hono'

const PROBES = ['/healthz', '/readyz']

/** The routes that every part has. Probes carry no token. */
export class HealthDoor implements Door {
  private readonly routes: Hono

  /** `replies` counts them by status. */
  constructor (agent: Observable, events: Events, replies: Record<number, number>) {
    this.routes = healthRoutes({
      get isReady () { return agent.isReady },
      metrics: async () => await agent.metrics() + await exposition([
        counter('reach_gateway_requests_total', 'Requests to the gateway, by status.', by('status', replies)),
        counter('reach_gateway_refusals_total', 'What each of the gateway\'s bounds and checks has turned away.', by('bound', events.refusals))
      ])
    })
  }

  serves (path: string): boolean {
    return path === '/metrics' || PROBES.includes(path)
  }

  greet (path: string): Promise<Reply> | undefined {
    return PROBES.includes(path) ? this.answer(path) : undefined
  }

  async serve ({ method, path, caller }: Visit): Promise<Reply> {
    if (method !== 'GET') { throw unknownPath(path) }
    // They name every capability that has been called.
    if (!PROBES.includes(path) && !caller.rights.seesMetrics) { throw new ReachError('DENIED', `the gateway's caller "${caller.name}" may not read its metrics. "metrics: true" in its settings would let it.`) }
    return this.answer(path)
  }

  private async answer (path: string): Promise<Reply> {
    const reply = await this.routes.request(path)
    return { status: reply.status, headers: Object.fromEntries(reply.headers), body: await reply.text() }
  }
}
