import { hash, timingSafeEqual } from 'node:crypto'
import { ReachError } from '../../protocols/reach-error.ts'
import { errorReply } from './replies.ts'
import type { Events } from '../../protocols/events.ts'
import type { MiddlewareHandler } from 'hono'

/** Digests have one length, so comparing them reveals nothing of the token's. */
const digest = (text: string): Buffer => hash('sha256', text, 'buffer')

/** Lets through only requests that carry the token. `advice` says where to get it. */
export function requireBearer (token: string, events: Events, advice: string): MiddlewareHandler {
  const expected = digest(token)
  return async (context, next) => {
    const given = /^Bearer +(\S+)$/i.exec(context.req.header('authorization') ?? '')?.[1]
    if (given !== undefined && timingSafeEqual(digest(given), expected)) { return next() }
    events.refuse('http token')
    const problem = given === undefined ? 'this needs the header "Authorization: Bearer TOKEN".' : 'the token is wrong.'
    return errorReply(new ReachError('DENIED', `${problem} ${advice}`), 401, { 'www-authenticate': 'Bearer' })
  }
}
