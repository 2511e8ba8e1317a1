import { AsyncLocalStorage } from 'node:async_hooks'
import { types } from 'node:util'
import type { Agent, Context, MessageInfo, TopicListener } from '../interface.ts'
import type { Outreach } from '../workflows/outreach.ts'

/** How each verb answers. A `task` is a promise of a handle, whose own verbs are tapped in turn. */
const VERBS = {
  call: 'value', ask: 'value', match: 'value', find: 'value', notify: 'value', publish: 'value', broadcast: 'value', stream: 'items', fanout: 'items', submit: 'task', task: 'task', handoff: 'handoff', resolve: 'value'
} as const
/** Their second argument is options. */
const WITHOUT_INPUT = ['match', 'find', 'resolve']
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
  /** From its options. */
  signal: AbortSignal | undefined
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
  providing?(name: string, options: object): object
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

function signalOf (options: unknown): AbortSignal | undefined {
  const { signal } = (options ?? {}) as { signal?: unknown }
  return signal instanceof AbortSignal ? signal : undefined
}

/** Passes each use of a handle's `verbs` to the tap. With no `name`, a use is named by its first argument. */
export function tapHandle<Target extends object, Cause> (target: Target, verbs: Record<string, Shape>, tap: Pick<Tap<Cause>, 'using'>, about: { prefix: string, name?: string, cause(): Cause | undefined }): Target {
  return overlay(target, (verb, found) => !Object.hasOwn(verbs, verb)
    ? undefined
    : (...values: unknown[]) => tap.using({
        verb: about.prefix + verb,
        shape: verbs[verb],
        name: about.name ?? (typeof values[0] === 'string' ? values[0] : ''),
        input: about.name !== undefined || WITHOUT_INPUT.includes(verb) || typeof values[1] === 'function' ? undefined : values[1],
        signal: signalOf(values.at(-1)),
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
    const verbs = Object.fromEntries(Object.entries(VERBS).filter(([verb]) => verb in target))
    return overlay(tapHandle(target, verbs, tap, { prefix: '', cause }), (name, found) => {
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
        const result = causes.run(cause, handler as Method, input, tapVerbs(ctx, () => cause, shows))
        if (!types.isGeneratorObject(result)) { return result }
        // A generator's body runs in the context of whoever asks for the next item.
        const [next, end] = [result.next.bind(result), result.return.bind(result)]
        return Object.assign(result, { next: () => causes.run(cause, next), return: (value: unknown) => causes.run(cause, end, value) })
      }

  const tapProvider = <Target extends Agent | Outreach>(target: Target, shows?: Record<string, unknown>): Target => tapVerbs(target, () => causes.getStore(), {
    ...shows,
    provide (name: string, ...rest: unknown[]) {
      const [given, handler] = rest.length === 1 ? [{}, rest[0]] : [rest[0] ?? {}, rest[1]]
      // The provider sees only the wrapper, which is no generator function.
      const options = types.isGeneratorFunction(handler) && typeof given === 'object' ? { ...given, streams: (given as { streams?: unknown }).streams ?? true } : given
      return (target.provide as Method)(name, tap.providing?.(name, options) ?? options, tapHandler(handler))
    }
  })

  return tapProvider(agent, { workflow: (definition: unknown) => (agent.workflow as Method)(definition, tapProvider<Outreach>) })
}
