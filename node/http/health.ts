import { Hono } from 'hono'
import { jsonReply } from './replies.ts'
import type { Observable } from '../telemetry/interface.ts'
import type { MiddlewareHandler } from 'hono'

/** The three routes of every part: mount them with `app.route('/', …)`, or call their `fetch`. `guard` stands before `/metrics` alone, since probes carry no token. */
export function healthRoutes (part: Observable, guard: MiddlewareHandler = async (_, next) => next()): Hono {
  return new Hono()
    .get('/healthz', () => jsonReply({ status: 'ok' }))
    .get('/readyz', () => part.isReady ? jsonReply({ status: 'ready' }) : jsonReply({ status: 'not ready' }, 503))
    .get('/metrics', guard, async () => new Response(await part.metrics(), { headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', 'cache-control': 'no-store' } }))
}
