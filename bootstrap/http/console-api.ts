import { Hono } from 'hono'
import { bearerOf, unauthorised } from '../../node/http/bearer.ts'
import { jsonReply } from '../../node/http/replies.ts'
import { body } from './body.ts'
import { consolePage } from './console-page.ts'
import { needs } from './scopes.ts'
import type { Env } from './body.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Events } from '../../protocols/events.ts'
import type { Logins } from '../access/logins.ts'
import type { Trials } from '../trials/trials.ts'

/** What goes before the token check: the empty page, and the login, which checks its own. */
export function consoleDoor (logins: Logins, { platform, events }: { platform: Platform, events: Events }): Hono {
  let page: ReturnType<typeof consolePage> | undefined
  return new Hono()
    .get('/', context => {
      const { html, headers } = page ??= consolePage(platform.storage)
      return context.html(html, 200, headers)
    })
    .post('/api/v1/session', context => {
      const given = bearerOf(context)
      const pass = given === undefined ? undefined : logins.begin(given)
      return pass === undefined ? unauthorised(given, events, '`reach console` prints a login link.') : jsonReply({ token: pass.secret, expires: pass.expires }, 201)
    })
}

export function consoleApi (logins: Logins, trials: Trials): Hono<Env> {
  const api = new Hono<Env>()
  api.post('/logins', needs('any'), context => {
    const pass = logins.code(bearerOf(context) ?? '')
    return jsonReply({ code: pass.secret, expires: pass.expires }, 201)
  })
  api.get('/session', needs('any'), context => jsonReply(context.var.holder))
  api.delete('/session', needs('any'), context => {
    logins.end(bearerOf(context) ?? '')
    return jsonReply({})
  })
  // The capability is in the path, which the audit log keeps.
  api.post('/capabilities/:name/calls', needs('admin'), async context => {
    const request = await body(context)
    return jsonReply(await context.var.acting(async () => trials.call(context.req.param('name'), request, context.req.raw.signal)))
  })
  return api
}
