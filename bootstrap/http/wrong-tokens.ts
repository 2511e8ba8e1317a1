import { bearerOf } from '../../node/http/bearer.ts'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { MiddlewareHandler } from 'hono'

/** Anyone can send these, and must not fill the audit log with them. */
const EVERY = 10 * SECOND

/** Reports requests whose token is wrong, revoked or expired. A line's `requests` counts those that were passed over before it too. */
export function auditWrongTokens (clock: Clock, events: Events): MiddlewareHandler {
  let [reportedAt, requests] = [-Infinity, 0]
  return async (context, next) => {
    await next()
    if (context.res.status !== 401 || bearerOf(context) === undefined) { return }
    requests++
    if (clock.monotonic() - reportedAt < EVERY) { return }
    const error = new ReachError('DENIED', 'the token is wrong, revoked or expired.')
    events.emit('change', { kind: 'request', action: `${context.req.method} ${context.req.path}`, by: 'stranger', details: { requests }, error })
    reportedAt = clock.monotonic()
    requests = 0
  }
}
