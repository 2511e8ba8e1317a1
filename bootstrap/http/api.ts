import { Hono } from 'hono'
import { jsonReply } from '../../node/http/replies.ts'
import { readJson } from '../../node/json.ts'
import { checkSettings } from '../../node/options.ts'
import { jsonObject } from '../../protocols/card.ts'
import { MAX_DOCUMENT_BYTES } from '../../protocols/document.ts'
import { quote } from '../../protocols/field-path.ts'
import { nearNames } from '../../protocols/near-names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { body } from './body.ts'
import { needs } from './scopes.ts'
import type { Env } from './body.ts'
import type { IntentQuery } from '../../protocols/catalog.ts'
import type { RouteQuery } from '../../protocols/routing.ts'
import type { CapabilityReport, Hub } from '../interface.ts'
import type { Policy } from '../policy/interface.ts'
import type { Context } from 'hono'

/** Only an object passes, since a string would name a file on the hub's host. */
async function parsedFile ({ env }: Context<Env>, what: string): Promise<object> {
  return checkSettings(jsonObject, await readJson(env.incoming, MAX_DOCUMENT_BYTES, 'the request\'s body'), what)
}

function ofTenant<Report extends { tenant: string }> (reports: Report[], { req }: Context<Env>): Report[] {
  const wanted = req.query('tenant')
  return wanted === undefined ? reports : reports.filter(({ tenant }) => tenant === wanted)
}

function oneCapability (reports: CapabilityReport[], wanted: string): CapabilityReport {
  const found = reports.filter(({ name }) => name === wanted)
  if (found.length > 1) {
    throw new ReachError('INVALID_INPUT', `several tenants provide ${quote(wanted)} (${found.map(({ tenant }) => tenant).join(', ')}). Say which tenant.`)
  }
  if (found.length === 0) {
    const near = nearNames(wanted, new Set(reports.map(({ name }) => name)))
    throw new ReachError('NO_PROVIDER', `nobody provides ${quote(wanted)}.${near.length === 0 ? '' : ` Did you mean "${near[0]}"?`}`, { details: { near } })
  }
  return found[0]
}

/** What is under `/api/v1`. Each route hands over to the hub's public interface, which checks its arguments. */
export function adminApi (hub: Hub): Hono<Env> {
  const api = new Hono<Env>()
  api.get('/status', () => jsonReply(hub.status()))
  api.get('/alerts', context => jsonReply(ofTenant(hub.alerts(), context)))
  api.get('/agents', context => jsonReply(ofTenant(hub.agents(), context)))
  api.get('/agents/:agent/routes', async ({ req }) => jsonReply(await hub.inspect(req.param('agent'))))
  api.post('/agents/:agent/explain', needs('read'), async context => jsonReply(await hub.explain(context.req.param('agent'), await body(context) as RouteQuery)))
  api.post('/agents/:agent/explain-intent', needs('read'), async context => jsonReply(await hub.explainIntent(context.req.param('agent'), await body(context) as IntentQuery)))
  api.get('/capabilities', context => jsonReply(ofTenant(hub.capabilities(), context)))
  api.get('/capabilities/:name', context => jsonReply(oneCapability(ofTenant(hub.capabilities(), context), context.req.param('name'))))
  api.get('/tasks', async ({ req }) => jsonReply(await hub.tasks.list({ ...req.query(), limit: Number(req.query('limit') ?? 100) })))
  api.get('/tasks/:id', async ({ req }) => jsonReply(await hub.tasks.show(req.param('id'), req.query())))
  for (const verb of ['retry', 'cancel'] as const) {
    api.post(`/tasks/:id/${verb}`, async context => {
      const options = await body(context) as object
      return jsonReply(await context.var.acting(async () => hub.tasks[verb](context.req.param('id'), options)))
    })
  }
  api.get('/routing', () => jsonReply(hub.routing()))
  api.post('/routing', async context => {
    const routing = await parsedFile(context, 'routing')
    await context.var.acting(async () => hub.applyRouting(routing))
    return jsonReply({ outsideVocabulary: hub.status().outsideVocabulary })
  })
  api.get('/policy', () => jsonReply(hub.policy()))
  api.post('/policy', async context => {
    const policy = await parsedFile(context, 'policy') as Policy
    return jsonReply(await context.var.acting(async () => hub.applyPolicy(policy)))
  })
  api.post('/policy/check', needs('read'), async context => jsonReply(hub.checkPolicy(await parsedFile(context, 'policy') as Policy)))
  return api
}
