import { codeOf } from '../../protocols/reach-error.ts'
import { decode } from '../../protocols/value/codec.ts'
import { readContext } from '../calling/call-context.ts'
import { unsent } from '../calling/verbs.ts'
import { SessionHandle } from '../sessions/handle.ts'
import { stage } from '../tasks/transactions.ts'
import { Handoffs } from './handoff.ts'
import type { HandoffParts } from './handoff.ts'
import type { Work } from './work.ts'
import type { CallContext } from '../calling/call-context.ts'
import type { Parent, Verbs } from '../calling/verbs.ts'
import type { CallerInfo, Context, TopicListener } from '../interface.ts'
import type { HandedOff, Session } from '../sessions/interface.ts'
import type { Place } from '../sessions/place.ts'
import type { Sessions } from '../sessions/sessions.ts'
import type { UserStatement } from '../tasks/store/sql.ts'
import type { Tasks } from '../tasks/tasks.ts'
import type { CallsServed } from '../telemetry/calls-served.ts'

export interface ContextParts extends HandoffParts {
  sessions: Sessions
  served: CallsServed
}

/** What only some handlers use, kept apart so that the others allocate none of it. */
interface Extras {
  arrived: CallContext
  place?: Place
  session?: Session
  handoffs?: Handoffs
}

/** A handler's `ctx`. Everything is a getter, so that it costs only what is used, and can be destructured. */
export class HandlerContext implements Context, Parent {
  readonly #run: Work
  readonly #parts: ContextParts
  #extras?: Extras
  #writes?: UserStatement[]

  constructor (run: Work, parts: ContextParts) {
    this.#run = run
    this.#parts = parts
  }

  get caller (): CallerInfo {
    const { id, name, tenant, roles } = this.#run.caller
    return { id, name, tenant, roles: [...roles] }
  }

  get signal (): AbortSignal { return this.#run.signal }
  get deadline (): number { return this.#run.deadline }
  get timeLeft (): number { return Math.max(0, this.#run.deadline - this.#parts.clock.monotonic()) }
  get traceId (): string { return this.#run.arrival.traceId }
  get traceparent (): string { return this.#parts.served.span(this.#run).traceparent }
  get tracestate (): string | undefined { return this.#parts.served.span(this.#run).tracestate }
  get metadata (): Record<string, unknown> { return (this.#read().arrived.metadata ??= {}) }
  get taskId (): string | undefined { return this.#run.task?.id }
  get key (): string | undefined { return this.#run.task?.key }
  get attempt (): number { return this.#run.task?.attempt ?? 1 }

  get place (): Place | undefined {
    if (this.#run.arrival.context === undefined) { return undefined }
    const extras = this.#read()
    const { session, owner } = extras.arrived
    return session === undefined ? undefined : (extras.place ??= this.#parts.sessions.arrived(session, owner, this.#run.caller))
  }

  /** A task whose session's owner is away is tried again, since that is often its sender, restarting. */
  get session (): Session | undefined {
    const { place } = this
    return place && (this.#read().session ??= new SessionHandle(place, err => this.#run.task !== undefined && codeOf(err) === 'UNAVAILABLE' ? err : unsent(err, this)))
  }

  get handedOff (): HandedOff | undefined {
    const { handoff } = this.#read().arrived
    return handoff && { chain: structuredClone(handoff.chain), context: handoff.context && decode(handoff.context) }
  }

  get handoff (): Context['handoff'] {
    const extras = this.#read()
    return ((capability, input, options) => (extras.handoffs ??= new Handoffs(this.#parts, this.#run, this, extras.arrived)).start(capability, input, options)) as Context['handoff']
  }

  get handoffs (): Handoffs | undefined {
    return this.#extras?.handoffs
  }

  /** Commits what a call's handler wrote in its transactions, if it used any. A task's writes go with its last event instead. */
  get commit (): (() => Promise<unknown>) | undefined {
    const writes = this.#writes
    return writes === undefined ? undefined : async () => this.#tasks.execute(writes)
  }

  get transaction (): Context['transaction'] {
    return work => stage(work, this.#run.task?.writes ?? (this.#writes ??= []), this.#tasks)
  }

  get submit (): Context['submit'] {
    return (async (capability, input, options) => this.#tasks.submit(capability, input, options, this).catch(err => { throw unsent(err, this) })) as Context['submit']
  }

  get progress (): Context['progress'] {
    return value => { this.#run.progress(value) }
  }

  get call (): Context['call'] {
    return ((capability, input, options) => this.#verbs.call(capability, input, options, this)) as Context['call']
  }

  get stream (): Context['stream'] {
    return ((capability, input, options) => this.#verbs.stream(capability, input, options, this)) as Context['stream']
  }

  get notify (): Context['notify'] {
    return (capability, input, options) => this.#verbs.notify(capability, input, options, this)
  }

  get fanout (): Context['fanout'] {
    return ((capability, input, options) => this.#verbs.fanout(capability, input, options, this)) as Context['fanout']
  }

  get find (): Context['find'] {
    return async (capability, options) => this.#verbs.find(capability, options).catch(err => { throw unsent(err, this) })
  }

  get publish (): Context['publish'] {
    return (topic, data, options) => this.#verbs.topics.publish(topic, data, options, this)
  }

  get subscribe (): Context['subscribe'] {
    return async (pattern, listener, options) => this.#verbs.topics.subscribe(pattern, listener as TopicListener, options).catch(err => { throw unsent(err, this) })
  }

  get broadcast (): Context['broadcast'] {
    return async (topic, data, options) => this.#verbs.topics.broadcast(topic, data, options, this)
  }

  get match (): Context['match'] {
    return async (text, options) => this.#verbs.asking.match(text, options, this)
  }

  get ask (): Context['ask'] {
    return (async (text, input, options) => this.#verbs.asking.ask(text, input, options, this, this.#run.arrival.capability)) as Context['ask']
  }

  get #verbs (): Verbs { return this.#parts.verbs }
  get #tasks (): Tasks { return this.#parts.tasks }

  #read (): Extras {
    return (this.#extras ??= { arrived: readContext(this.#run.arrival.context) })
  }
}
