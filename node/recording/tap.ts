import { AsyncLocalStorage } from 'node:async_hooks'
import type { Agent, Context, MessageInfo, TopicListener } from '../interface.ts'

/** How each verb answers. A `task` is a promise of a handle, whose own verbs are tapped in turn. */
const VERBS = {
  call: 'value', ask: 'value', match: 'value', find: 'value', notify: 'value', publish: 'value', broadcast: 'value', stream: 'items', fanout: 'items', submit: 'task', handoff: 'handoff'
} as const
const SESSION_VERBS = { get: 'value', state: 'value', set: 'value', delete: 'value', update: 'value', append: 'value', events: 'value' } as const
export const TASK_VERBS = { result: 'value', cancel: 'value', events: 'items' } as const

export type Shape = typeof VERBS[keyof typeof VERBS]
type Method = (...values: unknown[]) => unknown

/** One use of a verb that reaches another agent. */
export interface Use<Cause> {
  verb: string
  shape: Shape
  name: string
  input: unknown
  /** What the agent was handling. */
  cause: Cause | undefined
  proceed(): unknown
}

/** What stands between an agent's program and the network: a recorder, or a replay. */
export interface Tap<Cause> {
  /** A handler is about to run. `shows` replaces fields of its `ctx`. */
  handling(ctx: Context): { cause: Cause | undefined, shows?: Partial<Context> }
  /** Returns the listener to subscribe with. */
  listening(pattern: string, listener: (data: unknown, info: MessageInfo, cause: Cause | undefined) => unknown): TopicListener
  using(use: Use<Cause>): unknown
  /** The options to provide with. */
  providing?(options: object): object
}

/** As `target`, but for the fields that `replace` gives a value for. */
function overlay<Target extends object> (target: Target, replace: (name: string, found: unknown) => unknown): Target {
  return new Proxy(target, {
    get (_, name) {
      const held: unknown = Reflect.get(target, name)
      const found = typeof held === 'function' && name !== 'constructor' ? held.bind(target) : held
      return (typeof name === 'string' ? replace(name, found) : undefined) ?? found
    }
  })
}

/** Passes each use of a handle's `verbs` to the tap. With no `name`, a use is named by its first argument. */
export function tapHandle<Target extends object, Cause> (target: Target, verbs: Record<string, Shape>, tap: Pick<Tap<Cause>, 'using'>, about: { prefix: string, name?: string, cause(): Cause | undefined }): Target {
  return overlay(target, (verb, found) => !Object.hasOwn(verbs, verb)
    ? undefined
    : (...values: unknown[]) => tap.using({
        verb: about.prefix + verb,
        shape: verbs[verb],
        name: about.name ?? (typeof values[0] === 'string' ? values[0] : ''),
        input: about.name !== undefined || verb === 'match' || verb === 'find' || typeof values[1] === 'function' ? undefined : values[1],
        cause: about.cause(),
        proceed: () => (found as Method)(...values)
      }))
}

/** The agent, with all that its program sends, and each handler and listener, passing through `tap`. */
export function tapAgent<Cause> (agent: Agent, tap: Tap<Cause>): Agent {
  // Handlers often use the agent's own verbs, and not their ctx's.
  const causes = new AsyncLocalStorage<Cause | undefined>()

  function tapVerbs<Target extends object> (target: Target, cause: () => Cause | undefined, shows: Record<string, unknown> = {}): Target {
    const session = (found: object): object => tapHandle(found, SESSION_VERBS, tap, { prefix: 'session.', cause })
    return overlay(tapHandle(target, VERBS, tap, { prefix: '', cause }), (name, found) => {
      const shown = Object.hasOwn(shows, name) ? shows[name] : found
      if (name === 'session' && shown !== undefined) { return typeof shown === 'function' ? (id: unknown) => session(shown(id)) : session(shown as object) }
      if (name !== 'subscribe') { return shown }
      return (pattern: string, listener: TopicListener, options: unknown) => (found as Method)(pattern, typeof listener !== 'function'
        ? listener
        : tap.listening(pattern, (data, info, cause) => causes.run(cause, listener, data, info)), options)
    })
  }

  const tapHandler = (handler: unknown): unknown => typeof handler !== 'function'
    ? handler
    : (input: unknown, ctx: Context) => {
        const { cause, shows } = tap.handling(ctx)
        return causes.run(cause, handler as Method, input, tapVerbs(ctx, () => cause, shows))
      }

  return tapVerbs(agent, () => causes.getStore(), {
    provide (name: string, ...rest: unknown[]) {
      const [options, handler] = rest.length === 1 ? [{}, rest[0]] : [rest[0] ?? {}, rest[1]]
      return (agent.provide as Method)(name, tap.providing?.(options) ?? options, tapHandler(handler))
    }
  })
}
