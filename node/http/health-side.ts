import { quote } from '../../protocols/field-path.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { isLoopbackHost } from '../stack/addresses.ts'
import { requireBearer } from './bearer.ts'
import { healthRoutes } from './health.ts'
import { listenHttp } from './listen.ts'
import { errorReply } from './replies.ts'
import type { HttpSide } from './listen.ts'
import type { Events } from '../../protocols/events.ts'
import type { Platform } from '../platform/platform.ts'
import type { HealthOptions, Observable } from '../telemetry/interface.ts'
import type { MiddlewareHandler } from 'hono'

/** The Host header counts too, since a web page can point a name of its own at loopback. */
function onlyOnLoopback (host: string, events: Events): MiddlewareHandler {
  return async ({ req }, next) => {
    if (isLoopbackHost(host) && isLoopbackHost(new URL(req.url).hostname.replace(/^\[|\]$/g, ''))) { return next() }
    events.refuse('http token')
    return errorReply(new ReachError('DENIED', 'beyond loopback, /metrics needs a token. Set one as http.token, or as REACH_HTTP_TOKEN.'))
  }
}

/** The HTTP side of an agent or a relay, which has nothing but the three routes. */
export async function serveHealth (part: Observable, { host = '127.0.0.1', token, ...options }: HealthOptions, events: Events, platform: Platform): Promise<HttpSide> {
  const secret = token ?? platform.env.REACH_HTTP_TOKEN?.trim() ?? ''
  const app = healthRoutes(part, secret === '' ? onlyOnLoopback(host, events) : requireBearer(secret, events, 'It is the one that was set as http.token, or as REACH_HTTP_TOKEN.'))
  app.notFound(({ req }) => errorReply(new ReachError('INVALID_INPUT', `there is no route ${req.method} ${quote(req.path)} here, only GET /healthz, /readyz and /metrics.`), 404))
  return listenHttp(app.fetch, { ...options, host }, events, platform)
}
