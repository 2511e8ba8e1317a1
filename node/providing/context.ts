import { readContext } from '../calling/call-context.ts'
import { unsent } from '../calling/verbs.ts'
import type { Work } from './work.ts'
import type { CallContext } from '../calling/call-context.ts'
import type { Parent, Verbs } from '../calling/verbs.ts'
import type { CallerInfo, Context } from '../interface.ts'

/** A handler's `ctx`. Everything is a getter, so that it costs only what is used, and can be destructured. */
export class HandlerContext implements Context, Parent {
  readonly #run: Work
  readonly #verbs: Verbs
  #context?: CallContext

  constructor (run: Work, verbs: Verbs) {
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

  #read (): CallContext {
    return (this.#context ??= readContext(this.#run.arrival.context))
  }
}
