import { Hono } from 'hono'
import { healthRoutes } from '../../node/http/health.ts'
import { listenHttp } from '../../node/http/listen.ts'
import { errorReply, jsonReply } from '../../node/http/replies.ts'
import { quote } from '../../protocols/field-path.ts'
import { ReachError, codeOf } from '../../protocols/reach-error.ts'
import { Logins, loginLink } from '../access/logins.ts'
import { Trials } from '../trials/trials.ts'
import { accessApi } from './access-api.ts'
import { adminApi } from './api.ts'
import { consoleApi, consoleDoor } from './console-api.ts'
import { keysApi } from './keys-api.ts'
import { requireScopes } from './scopes.ts'
import { telemetryApi } from './telemetry.ts'
import { auditWrongTokens } from './wrong-tokens.ts'
import type { ScopeParts } from './scopes.ts'
import type { HttpSide } from '../../node/http/listen.ts'
import type { HttpAccess } from '../../node/http/settings.ts'
import type { Endpoint } from '../../node/platform/network.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Tokens } from '../access/tokens.ts'
import type { Hub } from '../interface.ts'
import type { TrialParts } from '../trials/trials.ts'

export interface HubSide extends HttpSide {
  loginLink(): string
}

/** The hub's HTTP side. A route is open only if it is added before the token check. */
export async function serveHttp (hub: Hub, on: Endpoint & HttpAccess, parts: ScopeParts & Pick<TrialParts, 'inviteBeside'> & { platform: Platform, tokens: Tokens }): Promise<HubSide> {
  const { events, platform } = parts
  const [logins, trials] = [new Logins(parts), new Trials({ ...parts, hub })]
  const app = new Hono()
  app.use(auditWrongTokens(platform.clock, events))
  const guard = requireScopes({ ...parts, tokens: logins })
  app.route('/', healthRoutes(hub, guard))
  app.route('/', consoleDoor(logins, parts))

  app.use(guard)
  app.get('/api/v1', () => jsonReply({ routes: [...new Set(app.routes.filter(({ method }) => method !== 'ALL').map(({ method, path }) => `${method} ${path}`))] }))
  app.route('/api/v1', consoleApi(logins, trials))
  app.route('/api/v1', accessApi(hub))
  app.route('/api/v1', adminApi(hub))
  app.route('/api/v1', telemetryApi(hub))
  app.route('/api/v1', keysApi(hub))

  app.notFound(({ req }) => errorReply(new ReachError('INVALID_INPUT', `the hub has no route ${req.method} ${quote(req.path)}.`), 404))
  app.onError(err => {
    if (codeOf(err) === 'TOO_LARGE') { events.refuse('http body') }
    return errorReply(err)
  })
  const side = await listenHttp(app.fetch, on, events, platform)
  return { ...side, loginLink: () => loginLink(side.url, logins.code(hub.token).secret), close: async () => side.close().then(async () => trials.stop()) }
}
