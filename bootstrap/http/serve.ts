import { Hono } from 'hono'
import { healthRoutes } from '../../node/http/health.ts'
import { listenHttp } from '../../node/http/listen.ts'
import { errorReply } from '../../node/http/replies.ts'
import { quote } from '../../protocols/field-path.ts'
import { ReachError, codeOf } from '../../protocols/reach-error.ts'
import { accessApi } from './access-api.ts'
import { adminApi } from './api.ts'
import { keysApi } from './keys-api.ts'
import { requireScopes } from './scopes.ts'
import { telemetryApi } from './telemetry.ts'
import type { ScopeParts } from './scopes.ts'
import type { HttpSide } from '../../node/http/listen.ts'
import type { HttpAccess } from '../../node/http/settings.ts'
import type { Endpoint } from '../../node/platform/network.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Hub } from '../interface.ts'

/** The hub's HTTP side. A route is open only if it is added before the token check. */
export async function serveHttp (hub: Hub, on: Endpoint & HttpAccess, parts: ScopeParts & { platform: Platform }): Promise<HttpSide> {
  const { events, platform } = parts
  const app = new Hono()
  app.route('/', healthRoutes(hub, requireScopes(parts)))

  app.use(requireScopes(parts))
  app.route('/api/v1', accessApi(hub))
  app.route('/api/v1', adminApi(hub))
  app.route('/api/v1', telemetryApi(hub))
  app.route('/api/v1', keysApi(hub))

  app.notFound(({ req }) => errorReply(new ReachError('INVALID_INPUT', `the hub has no route ${req.method} ${quote(req.path)}.`), 404))
  app.onError(err => {
    if (codeOf(err) === 'TOO_LARGE') { events.refuse('http body') }
    return errorReply(err)
  })
  return listenHttp(app.fetch, on, events, platform)
}
