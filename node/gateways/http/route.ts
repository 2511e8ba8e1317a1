import { z } from 'zod'
import { PRIORITIES } from '../../../protocols/channel/priority.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { duration } from '../../duration.ts'
import { parseJson } from '../../json.ts'
import { checkSettings, settings } from '../../options.ts'
import type { Feeds } from './feeds.ts'
import type { Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'

export const text = (about: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(about)
export const count = (about: string): z.ZodOptional<z.ZodType<number>> => z.string().regex(/^\d+$/, 'must be a whole number').transform(Number).optional().describe(about)

const readObject = (given: string): Record<string, unknown> => parseJson(Buffer.from(given), 'a parameter of the query') as Record<string, unknown>

export const IDEMPOTENCY_KEY = 'Idempotency-Key'

export const TENANT = { tenant: text('The providers\' tenant.') }
export const TIMEOUT = { timeout: duration.optional().describe('Such as 30s.') }

export const SELECTION = {
  ...TENANT,
  to: text('A provider\'s name or peer id.'),
  where: z.string().transform(given => given.trimStart().startsWith('{') ? readObject(given) : given).optional().describe('Attributes as a JSON object, or a CEL expression.'),
  version: text('A semver range.')
}

export const CONTEXT = { ...SELECTION, session: text('Calls that share one go to one provider.'), metadata: z.string().transform(readObject).optional().describe('A JSON object for the handler.') }

export const CALL = { ...CONTEXT, ...TIMEOUT, priority: z.enum(PRIORITIES).optional() }

/** What a route is asked. `name` is the part of the path that varies. */
export interface Asked<Query> {
  visit: Visit
  name: string
  query: Query
  feeds: Feeds
}

interface Description {
  method: 'GET' | 'POST' | 'DELETE'
  /** With at most one `{parameter}`. */
  path: string
  summary: string
  /** Default: 200, with JSON. */
  answers?: 200 | 202 | 204 | 'events'
  /** Request headers that it heeds. */
  headers?: string[]
}

export interface Route extends Description {
  query: z.ZodObject
  serve(visit: Visit, name: string, feeds: Feeds): Promise<Reply>
}

function readQuery (schema: z.ZodType, visit: Visit): unknown {
  const pairs = [...visit.query]
  const given = Object.fromEntries(pairs)
  try {
    if (Object.keys(given).length < pairs.length) { throw new Error('the query names a parameter twice.') }
    return checkSettings(schema, given, 'the query')
  } catch (err) {
    throw new ReachError('INVALID_INPUT', messageOf(err))
  }
}

/** One operation of the HTTP door. The OpenAPI document is drawn from the same description. */
export function route<Shape extends z.ZodRawShape> (description: Description, shape: Shape, serve: (asked: Asked<Partial<z.output<z.ZodObject<Shape>>>>) => Promise<Reply>): Route {
  const query = settings(shape)
  const refusesKey = description.method === 'POST' && description.headers?.includes(IDEMPOTENCY_KEY) !== true
  return {
    ...description,
    query,
    serve (visit, name, feeds) {
      if (refusesKey && visit.header('idempotency-key') !== undefined) {
        throw new ReachError('INVALID_INPUT', `${description.path} keeps no ${IDEMPOTENCY_KEY}, so a repeat would run again. Submit a task to /v1/tasks, or leave the header out.`)
      }
      return serve({ visit, name, feeds, query: visit.facts.search === '' ? {} : readQuery(query, visit) as z.output<z.ZodObject<Shape>> })
    }
  }
}
