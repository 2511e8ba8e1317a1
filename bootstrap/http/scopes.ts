import { matchedRoutes } from 'hono/route'
import { bearerOf, unauthorised } from '../../node/http/bearer.ts'
import { errorReply } from '../../node/http/replies.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { Events } from '../../protocols/events.ts'
import type { Actor } from '../access/actor.ts'
import type { Scope, TokenReport } from '../access/interface.ts'
import type { Logins } from '../access/logins.ts'
import type { Tokens } from '../access/tokens.ts'
import type { Context, MiddlewareHandler } from 'hono'

declare module 'hono' {
  interface ContextVariableMap {
    holder: TokenReport
    isSession: boolean
    /** Runs one of the hub's verbs in the name of the request's token, for the audit log. */
    acting<Result>(work: () => Result): Result
  }
}

export interface ScopeParts {
  tokens: Pick<Tokens, 'holder'>
  actor: Actor
  events: Events
}

/** Throws unless the request's token has the scope. */
export function checkScope (context: Context, scope: Scope): void {
  const { name, scopes } = context.get('holder')
  if (!scopes.includes(scope) && !scopes.includes('admin')) {
    throw new ReachError('DENIED', `this needs the scope "${scope}", and the token "${name}" has only ${scopes.join(' and ')}. \`reach tokens create\` makes another.`, { details: { reason: 'scope', scope } })
  }
}

/** Throws for a console's session, which must not hand out rights as wide as its own that would outlast it. */
export function checkNoSession (context: Context, what: string): void {
  if (context.get('isSession')) { throw new ReachError('DENIED', `a session cannot ${what}. Use a token.`) }
}

/** `any` asks only for a token that is in force. */
type Need = Scope | 'any'

/** Marks a route for `requireScopes`. Put it first, where the default is not right: `read` for GET, and `admin` for all else. */
export function needs (scope: Need): MiddlewareHandler {
  const mark: MiddlewareHandler = async (_, next) => next()
  return Object.assign(mark, { scope })
}

function scopeOf (context: Context): Need {
  const handler = matchedRoutes(context).find(({ method }) => method !== 'ALL')?.handler as { scope?: Need } | undefined
  return handler?.scope ?? (['GET', 'HEAD'].includes(context.req.method) ? 'read' : 'admin')
}

/** Lets through only requests whose token is in force and has the route's scope, and reports each that may have changed something or was denied. */
export function requireScopes ({ tokens, actor, events }: ScopeParts & { tokens: Pick<Logins, 'isSession'> }): MiddlewareHandler {
  return async (context, next) => {
    const given = bearerOf(context)
    const holder = given === undefined ? undefined : tokens.holder(given)
    if (holder === undefined) { return unauthorised(given, events, '`reach token` prints the hub\'s own, beside it.') }
    const [scope, by] = [scopeOf(context), `token/${holder.name}`]
    context.set('holder', holder)
    context.set('isSession', tokens.isSession(given ?? ''))
    context.set('acting', work => {
      // A body can be held back until long after its token was revoked.
      if (tokens.holder(given ?? '') === undefined) { throw new ReachError('DENIED', 'the token was revoked.') }
      return actor.as(by, work)
    })
    try {
      if (scope !== 'any') { checkScope(context, scope) }
      await next()
    } catch (err) {
      context.error = err as Error
      context.res = errorReply(context.error)
    }
    const { error, req: { method, path } } = context
    if (error instanceof ReachError && error.details.reason === 'scope') { events.refuse('http scope') }
    if (context.res.status === 403 || (scope !== 'read' && scope !== 'any' && method !== 'GET')) { events.emit('change', { kind: 'request', action: `${method} ${path}`, by, error }) }
  }
}
