import { setTimeout as sleep } from 'node:timers/promises'
import { Scribe, fromRecorded } from '../../node/recording/format.ts'
import { TASK_VERBS, tapHandle } from '../../node/recording/tap.ts'
import { failureFromWire, toReachError } from '../../protocols/failure.ts'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { differences } from './differences.ts'
import { labelOf } from './episode.ts'
import type { Episode } from './episode.ts'
import type { Called } from './recording.ts'
import type { Context, TopicListener } from '../../node/interface.ts'
import type { Tap, Use } from '../../node/recording/tap.ts'

/** The key, in a fed call's metadata, of the episode's id. */
export const EPISODE = 'episode'

/** A real timer can fire before the clock says that it is due, so a call that its signal ended waits this long for the signal. */
const ABORT_SLACK = 5 * SECOND

type Listener = Parameters<Tap<Episode>['listening']>[1]

async function last (items: AsyncIterable<unknown>): Promise<unknown> {
  let found: unknown
  for await (found of items) { continue }
  return found
}

/** Stands in for the network: it shows each handler its recorded `ctx`, and answers each call from the recording. Nothing is sent. */
export class Player implements Tap<Episode> {
  readonly listeners = new Map<string, Listener>()
  readonly provided = new Set<string>()

  constructor (private readonly episodes: Map<string, Episode>, private readonly unprompted: Called[], private readonly openSession: (id: string) => Context['session']) {}

  /** The feeder must neither repeat a call nor stop calling. */
  providing (name: string, options: object): object {
    this.provided.add(name)
    return { ...options, idempotent: false, breaker: false }
  }

  handling (ctx: Context): { cause: Episode | undefined, shows?: Partial<Context> } {
    const cause = this.episodes.get(String(ctx.metadata[EPISODE]))
    if (cause === undefined) { return { cause } }
    const { from: caller, traceId, context } = cause.received
    const { session, metadata = {}, ...rest } = cause.read(context ?? {}) as Omit<Partial<Context>, 'session'> & { session?: string }
    return { cause, shows: { ...rest, caller, traceId, metadata, session: session === undefined ? undefined : this.openSession(session) } }
  }

  listening (pattern: string, listener: Listener): TopicListener {
    this.listeners.set(pattern, listener)
    return () => {}
  }

  using (use: Use<Episode>): unknown {
    const { shape, cause } = use
    const call = this.take(use)
    const items = this.answer(use, call)
    if (shape === 'items') { return items }
    const value = last(items).then(only => shape === 'task' ? this.task(only as { id: string }, cause) : only)
    if (shape === 'handoff') { return this.handoff(value, call, cause) }
    // A notice's promise is safe to ignore.
    value.catch(() => {})
    return value
  }

  /** The first recorded call that is the same. Failing that, the first to the same name, and its input is a difference. */
  private take ({ verb, name: given, input: value, cause }: Use<Episode>): Called | undefined {
    const scribe = cause?.scribe ?? new Scribe()
    const input = scribe.value(value)
    const use = { verb, name: scribe.text(given) }
    const isNamed = (call: Called): boolean => call.verb === verb && call.name === use.name
    const isSame = (call: Called): boolean => isNamed(call) && differences('', call.input, input).length === 0
    const own = cause?.unmade ?? this.unprompted
    for (const [calls, fits] of [[own, isSame], [this.unprompted, isSame], [own, isNamed]] as const) {
      const index = calls.findIndex(fits)
      if (index === -1) { continue }
      cause?.found.push(...differences(`${labelOf(use)}.input`, calls[index].input, input))
      return calls.splice(index, 1)[0]
    }
    cause?.found.push({ at: labelOf(use), replayed: { input } })
  }

  /** It takes as long as it took, so that calls overlap as they did. */
  private async * answer (use: Use<Episode>, call?: Called): AsyncGenerator {
    if (call?.ended === undefined) {
      throw new ReachError('UNAVAILABLE', `the recording holds no answer to ${labelOf(use)}.`, { details: { traceId: use.cause?.received.traceId ?? '' } })
    }
    const { at, items, error, aborted } = call.ended
    const read = (value: unknown): unknown => use.cause === undefined ? fromRecorded(value) : use.cause.read(value)
    await sleep(Math.max(0, at - call.at))
    for (const item of items) { yield read(item) }
    if (aborted === true && use.signal !== undefined) { await sleep(ABORT_SLACK, undefined, { signal: use.signal }).catch(() => {}) }
    if (error !== undefined) { throw toReachError(failureFromWire(read(error), 'HANDLER_FAILED')) }
  }

  private task (task: { id: string }, cause?: Episode): unknown {
    return tapHandle(task, TASK_VERBS, this, { prefix: 'task.', name: task.id, cause: () => cause })
  }

  /** One with no item of its own was handed to a generator, whose items were passed on as this agent's. */
  private handoff (value: Promise<unknown>, call?: Called, cause?: Episode): unknown {
    const relayed = call?.ended?.items.length === 0 ? cause?.received.ended : undefined
    async function * items (): AsyncGenerator {
      const only = await value
      yield * relayed?.items.map(item => cause?.read(item)) ?? [only]
      if (relayed?.error !== undefined) { throw toReachError(failureFromWire(fromRecorded(relayed.error), 'HANDLER_FAILED')) }
    }
    const answer = value.then(only => relayed === undefined ? only : items())
    // A handler that iterates hears of a failure there, and never awaits this.
    answer.catch(() => {})
    return Object.assign(answer, { [Symbol.asyncIterator]: items })
  }
}
