import { hash, timingSafeEqual } from 'node:crypto'
import { ReachError } from '../../protocols/reach-error.ts'
import { errorReply } from './replies.ts'
import type { Events } from '../../protocols/events.ts'
import type { Context, MiddlewareHandler } from 'hono'

/** Digests have one length, so comparing them reveals nothing of the token's. */
const digest = (text: string): Buffer => hash('sha256', text, 'buffer')

export function bearerOf ({ req }: Context): string | undefined {
  return /^Bearer +(\S+)$/i.exec(req.header('authorization') ?? '')?.[1]
}

/** The answer to a token that is missing or wrong, which is counted. `advice` says where to get one. */
export function unauthorised (given: string | undefined, events: Events, advice: string): Response {
  events.refuse('http token')
  const problem = given === undefined ? 'this needs the header "Authorization: Bearer TOKEN".' : 'the token is wrong, revoked or expired.'
  return errorReply(new ReachError('DENIED', `${problem} ${advice}`), 401, { 'www-authenticate': 'Bearer' })
}

/** Lets through only requests that carry the token. */
export function requireBearer (token: string, events: Events, advice: string): MiddlewareHandler {
  const expected = digest(token)
  return async (context, next) => {
    const given = bearerOf(context)
    return given !== undefined && timingSafeEqual(digest(given), expected) ? next() : unauthorised(given, events, advice)
  }
}
