import { readContext } from '../calling/call-context.ts'
import { unsent } from '../calling/verbs.ts'
import { stage } from '../tasks/transactions.ts'
import type { Work } from './work.ts'
import type { CallContext } from '../calling/call-context.ts'
import type { Parent, Verbs } from '../calling/verbs.ts'
import type { CallerInfo, Context, TopicListener } from '../interface.ts'
import type { UserStatement } from '../tasks/store/sql.ts'
import type { Tasks } from '../tasks/tasks.ts'

/** A handler's `ctx`. Everything is a getter, so that it costs only what is used, and can be destructured. */
export class HandlerContext implements Context, Parent {
  readonly #run: Work
  readonly #verbs: Verbs
  readonly #tasks: Tasks
  #context?: CallContext
  #writes?: UserStatement[]

  constructor (run: Work, verbs: Verbs, tasks: Tasks) {
    this.#tasks = tasks
    this.#run = run
    this.#verbs = verbs
  }

  get caller (): CallerInfo {
    const { id, name, tenant, roles } = this.#run.caller
    return { id, name, tenant, roles: [...roles] }
  }

  get signal (): AbortSignal { return this.#run.signal }
  get deadline (): number { return this.#run.deadline }
  get traceId (): string { return this.#run.arrival.traceId }
  get session (): string | undefined { return this.#read().session }
  get metadata (): Record<string, unknown> { return (this.#read().metadata ??= {}) }
  get taskId (): string | undefined { return this.#run.task?.id }
  get key (): string | undefined { return this.#run.task?.key }
  get attempt (): number { return this.#run.task?.attempt ?? 1 }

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
    return (topic, data) => this.#verbs.topics.publish(topic, data, this)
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

  #read (): CallContext {
    return (this.#context ??= readContext(this.#run.arrival.context))
  }
}
