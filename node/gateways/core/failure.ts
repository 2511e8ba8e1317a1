import { quote } from '../../../protocols/field-path.ts'
import { SECOND } from '../../../protocols/limits.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { statusOf } from '../../http/replies.ts'
import { toJson } from '../../json.ts'
import type { Reply } from './door.ts'

/** For failures that HTTP tells apart, and error codes do not. */
const STATUS_OF_REASON = new Map<unknown, number>([['no token', 401], ['unknown task', 404], ['unknown path', 404], ['wrong method', 405], ['cannot resume', 410], ['key reused', 422]])

export function asReachError (thrown: unknown): ReachError {
  return thrown instanceof ReachError ? thrown : new ReachError('UNAVAILABLE', `the gateway failed: ${messageOf(thrown)}`, { retryable: false, cause: thrown })
}

/** Its reason tells a client that it is the gateway that goes, and not a provider, so that a wait may be taken up at the next. */
export function leaving (): ReachError {
  return new ReachError('STOPPED', 'the gateway is stopping.', { details: { reason: 'leaving' } })
}

export function unknownPath (path: string): ReachError {
  return new ReachError('INVALID_INPUT', `the gateway has nothing at ${quote(path)}. GET /v1/openapi.json describes its HTTP door.`, { details: { reason: 'unknown path' } })
}

export function valueReply (value: unknown, status = 200): Reply {
  return { status, headers: { 'content-type': 'application/json', 'cache-control': 'no-store' }, body: toJson(value) }
}

/** The one mapping of errors onto HTTP. */
export function failureReply (thrown: unknown): Reply {
  const error = asReachError(thrown)
  const { reason, retryAfter, provider } = error.details
  // A handler chooses its own details, and must not make a client think that its token is wrong.
  const own = provider === undefined ? STATUS_OF_REASON.get(reason) : undefined
  const reply = valueReply({ error }, own ?? statusOf(error.code))
  if (reply.status === 401) { reply.headers['www-authenticate'] = 'Bearer' }
  if (reply.status === 429 || reply.status === 503) {
    reply.headers['retry-after'] = String(Number.isSafeInteger(retryAfter) ? Math.max(1, Math.ceil(Number(retryAfter) / SECOND)) : 1)
  }
  return reply
}
