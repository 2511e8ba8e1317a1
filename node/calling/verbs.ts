import { z } from 'zod'
import { NOTIFY } from '../../protocols/call/frames.ts'
import { timeLimit } from '../../protocols/card.ts'
import { PRIORITIES } from '../../protocols/channel/priority.ts'
import { toFailure } from '../../protocols/failure.ts'
import { plainName } from '../../protocols/names.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { headersOf } from '../../protocols/trace.ts'
import { Encoded, INPUT, encode } from '../../protocols/value/codec.ts'
import { callback, checkSettings, settings } from '../options.ts'
import { criteriaShape } from '../routing/selection.ts'
import { contextShape, traceShape, writeContext } from './call-context.ts'
import { fanOut } from './fanout.ts'
import type { CallContext } from './call-context.ts'
import type { CallRequest } from '../../protocols/call/call.ts'
import type { Caller } from '../../protocols/call/caller.ts'
import type { Hop } from '../../protocols/call/handoff.ts'
import type { Events } from '../../protocols/events.ts'
import type { Explanation } from '../../protocols/routing.ts'
import type { OpenSpan, TraceHeaders } from '../../protocols/trace.ts'
import type { Asking } from '../intent/asking.ts'
import type { CallOptions, ExplainOptions, FanoutOptions, FanoutOutcome, FindOptions, ProviderInfo, ProviderRef } from '../interface.ts'
import type { Router } from '../routing/router.ts'
import type { Place } from '../sessions/place.ts'
import type { Sessions } from '../sessions/sessions.ts'
import type { Lineage, Tracer } from '../telemetry/tracer.ts'
import type { Topics } from '../topics/topics.ts'

const FANOUT_CONCURRENCY = 64

export const selection = { ...criteriaShape, tenant: plainName.optional() }

const findOptions = settings(selection)

const explainOptions = settings({ ...selection, session: contextShape.session })

const callShape = {
  ...selection,
  ...contextShape,
  ...traceShape,
  timeout: timeLimit.optional(),
  signal: z.instanceof(AbortSignal).optional(),
  priority: z.enum(PRIORITIES).optional(),
  onProgress: callback<(value: unknown) => void>().optional()
}

export const callOptions = settings({ ...callShape, onProvider: callback<(provider: ProviderRef) => void>().optional(), onHandoff: callback<(chain: Hop[]) => void>().optional() })

export const handoffOptions = settings({ ...selection, metadata: contextShape.metadata, context: z.unknown().optional() })

const many = z.number().int().positive().or(z.literal(Infinity))

const fanoutOptions = settings({ ...callShape, concurrency: many.default(FANOUT_CONCURRENCY), first: many.default(Infinity) })

const NO_OPTIONS: CallOptions = {}

/** What all work that follows from a call shares. */
export interface Origin extends TraceHeaders {
  traceId: string
  /** Its session. */
  place: Place | undefined
}

/** The call that a handler is serving, which its own calls inherit from. */
export interface Parent extends Origin {
  deadline: number
  signal: AbortSignal
}

export interface VerbParts {
  caller: Caller
  router: Router
  sessions: Sessions
  topics: Topics
  asking: Asking
  events: Events
  tracer: Tracer
  stopped: AbortSignal
}

/** A handler's own calls fail with its trace id, which keeps their codes from passing for the handler's. */
export function unsent (err: unknown, parent?: Pick<Parent, 'traceId'>): ReachError {
  if (!(err instanceof ReachError)) { return unsent(new ReachError('INVALID_INPUT', `the input threw when it was read: ${messageOf(err)}`, { cause: err }), parent) }
  return parent === undefined ? err : new ReachError(err.code, err.message, { retryable: err.retryable, cause: err.cause, details: { ...err.details, traceId: parent.traceId } })
}

/** The calling verbs, for the agent and for its handlers' `ctx`. None throws: each fails through what it returns. */
export class Verbs {
  constructor (private readonly parts: VerbParts) {}

  get tracer (): Tracer {
    return this.parts.tracer
  }

  get topics (): Topics {
    return this.parts.topics
  }

  get asking (): Asking {
    return this.parts.asking
  }

  call (capability: string, input: unknown, options?: CallOptions, parent?: Parent): Promise<unknown> {
    return this.parts.caller.call(() => this.request(capability, input, options, 0, parent))
  }

  stream (capability: string, input: unknown, options?: CallOptions, parent?: Parent): AsyncIterableIterator<unknown> {
    try {
      return this.parts.caller.stream(this.request(capability, input, options, 0, parent))
    } catch (err) {
      // eslint-disable-next-line require-yield -- it fails when it is first read, as any stream does
      return (async function * () { throw err })()
    }
  }

  /** A stream that carries a handoff. `onWhole` tells a plain result from a generator's first item. */
  handOn (capability: string, input: unknown, options: CallOptions, parent: Parent, handoff: CallContext['handoff'], onWhole: () => void): AsyncIterableIterator<unknown> {
    return this.parts.caller.stream(this.traced({ ...this.build(capability, input, options, 0, parent, handoff), onWhole }, options, parent))
  }

  notify (capability: string, input: unknown, options?: CallOptions, parent?: Parent): Promise<void> {
    const accepted = this.parts.caller.call(() => this.request(capability, input, options, NOTIFY, parent)).then(() => {})
    // This also keeps a notice that nobody awaits from crashing the process.
    accepted.catch(err => {
      const { code, message } = toFailure(err, 'INVALID_INPUT')
      this.parts.events.emit('warning', { code, message: `a notice was not delivered: ${message}` })
    })
    return accepted
  }

  async find (capability: string, options: FindOptions = {}): Promise<ProviderInfo[]> {
    const offers = await this.router().find(capability, checkSettings(findOptions, options, 'find'))
    return offers.map(({ id, name, card, measures, capability: { name: _, attributes = {}, ...described } }) => (
      structuredClone({ id, name, tenant: card.credential.tenant, attributes, ...described, ...measures })
    ))
  }

  async explain (capability: string, options: ExplainOptions = {}): Promise<Explanation> {
    const { session, ...wanted } = checkSettings(explainOptions, options, 'explain')
    return this.router().explain(capability, wanted, typeof session === 'object' ? session.id : session)
  }

  /** The input is encoded once, and the branches share a trace. */
  async * fanout (capability: string, input: unknown, given: FanoutOptions = {}, parent?: Parent): AsyncGenerator<FanoutOutcome> {
    let span: OpenSpan | undefined
    try {
      const { concurrency, first, ...options } = checkSettings(fanoutOptions, given, 'fanout')
      const request = this.build(capability, input, options, 0, parent)
      const router = this.router()
      const trace = headersOf(span = this.tracer.begin('fanout', capability, options, parent))
      yield * fanOut({
        capability,
        concurrency,
        first,
        signals: [options.signal, parent?.signal],
        providers: async () => (await router.all(capability, options)).map(({ id, name }) => ({ id, name })),
        call: async ({ id }, signal) => this.parts.caller.call(() => this.traced({ ...request, signal, route: router.route(capability, { tenant: options.tenant, to: id }) }, trace))
      })
    } catch (err) {
      const error = unsent(err, parent)
      span?.end({ code: error.code })
      throw error
    } finally {
      span?.end()
    }
  }

  private router (): Router {
    if (this.parts.stopped.aborted) { throw new ReachError('STOPPED', 'this agent has stopped.') }
    return this.parts.router
  }

  private request (capability: string, input: unknown, given: CallOptions | undefined, flags: number, parent?: Parent): CallRequest {
    try {
      const options = given === undefined ? NO_OPTIONS : checkSettings(callOptions, given, 'the call\'s options')
      return this.traced(this.build(capability, input, options, flags, parent), options, parent)
    } catch (err) {
      throw unsent(err, parent)
    }
  }

  /** It comes last, so that a request which cannot be built leaves no span open. */
  private traced (request: CallRequest, lineage: Lineage, inherited?: TraceHeaders): CallRequest {
    const { tracer } = this.parts
    const span = request.span = tracer.beginCall(request.capability, lineage, inherited)
    request.traceId = span?.traceId ?? tracer.ids.next()
    return request
  }

  private build (capability: string, input: unknown, options: CallOptions, flags: number, parent?: Parent, handoff?: CallContext['handoff']): CallRequest {
    // A notice outlives the call that sent it.
    const bound = flags === NOTIFY ? undefined : parent
    const session = this.parts.sessions.choose(options.session, parent?.place)
    return {
      capability,
      route: this.parts.router.route(capability, options, session?.id, session?.home(capability, options.tenant)),
      input: input instanceof Encoded ? input.bytes : encode(input, INPUT),
      priority: options.priority ?? 'normal',
      traceId: '',
      span: undefined,
      flags,
      context: writeContext(session, options, handoff),
      timeout: options.timeout,
      notAfter: bound?.deadline,
      signal: options.signal,
      parentSignal: bound?.signal,
      onProgress: options.onProgress,
      onProvider: options.onProvider,
      onHandoff: options.onHandoff
    }
  }
}
