import { quote } from '../../../protocols/field-path.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { Rights } from './rights.ts'
import type { TraceHeaders } from '../../../protocols/trace.ts'
import type {
  Agent, AskOptions, BroadcastOptions, BroadcastResult, CallOptions, Calling, CapabilityInfo, FanoutOptions, FanoutOutcome, FindOptions, Handler, Match,
  MatchOptions, ProvideOptions, Provided, ProviderInfo, Session, SubmitOptions, SubscribeOptions, Subscription, Task, TaskQuery, TaskSummary, Topical, TopicListener
} from '../../index.ts'

/** The agent suggests names from all that it may call, which is more than a narrower caller may know of. */
function discreet (err: unknown, asked: string): never {
  if (!(err instanceof ReachError) || (err.details.near === undefined && err.details.candidates === undefined)) { throw err }
  const problem = err.code === 'LOW_CONFIDENCE' ? 'it is not clear which capability is meant by' : 'nothing that this caller may call provides'
  throw new ReachError(err.code, `${problem} ${quote(asked)}.`, { retryable: err.retryable, details: { traceId: err.details.traceId } })
}

/** The agent's verbs, as one authenticated caller may use them. Its sessions, keys and tasks are its own. */
export class Caller {
  /** Of the latest work that it began. */
  traceId?: string

  /** `verbs` is a handler's `ctx`, for the calls that it makes. */
  constructor (private readonly agent: Agent, readonly rights: Rights, private readonly trace?: Partial<TraceHeaders>, private readonly verbs: Calling & Topical = agent) {}

  get name (): string {
    return this.rights.name
  }

  /** Equal for two requests only if they come from the same caller. What a door keeps, it keeps under this. */
  get id (): string {
    return this.rights.scope ?? ''
  }

  get isNarrow (): boolean {
    return this.rights.scope !== undefined
  }

  /** The same caller, in another trace, or inside a handler. */
  within (trace: Partial<TraceHeaders> | undefined, verbs: Calling & Topical = this.verbs): Caller {
    return new Caller(this.agent, this.rights, trace, verbs)
  }

  call (capability: string, input?: unknown, options?: CallOptions): Promise<unknown> {
    return this.isNarrow ? this.guard(capability, async () => this.verbs.call(capability, input, this.sending(options))) : this.verbs.call(capability, input, this.sending(options))
  }

  stream (capability: string, input?: unknown, options?: CallOptions): AsyncIterableIterator<unknown> {
    return this.guardEach(capability, () => this.verbs.stream(capability, input, this.sending(options)))
  }

  fanout (capability: string, input?: unknown, options?: FanoutOptions): AsyncIterableIterator<FanoutOutcome> {
    return this.guardEach(capability, () => this.verbs.fanout(capability, input, this.sending(options)))
  }

  async notify (capability: string, input?: unknown, options?: CallOptions): Promise<void> {
    return this.guard(capability, async () => this.verbs.notify(capability, input, this.sending(options)))
  }

  async find (capability: string, options?: FindOptions): Promise<ProviderInfo[]> {
    return this.guard(capability, async () => this.verbs.find(capability, this.placed(options)))
  }

  async match (text: string, options?: MatchOptions): Promise<Match[]> {
    return (await this.verbs.match(text, this.placed(options))).filter(({ capability }) => this.rights.allows('call', capability))
  }

  async ask (text: string, input?: unknown, options?: AskOptions): Promise<unknown> {
    if (!this.isNarrow) { return this.verbs.ask(text, input, this.sending(options)) }
    const onRoute: AskOptions['onRoute'] = route => {
      if (!this.rights.allows('call', route.capability)) { throw new ReachError('NO_PROVIDER', '', { details: { candidates: [] } }) }
      options?.onRoute?.(route)
    }
    return this.verbs.ask(text, input, { ...this.sending(options), onRoute }).catch(err => discreet(err, text))
  }

  /** It asks the hub, so keep the list until the agent's next `catalog` event. */
  async capabilities (options?: MatchOptions): Promise<CapabilityInfo[]> {
    return (await this.agent.capabilities(this.placed(options))).filter(({ name }) => this.rights.allows('call', name))
  }

  async submit (capability: string, input?: unknown, { key, order, ref, once, label, ...options }: SubmitOptions = {}): Promise<Task> {
    const { rights } = this
    const { callback } = options
    if (callback !== undefined) { rights.check('call', typeof callback === 'string' ? callback : callback?.capability) }
    return this.guard(capability, async () => this.verbs.submit(capability, input, { ...this.sending(options), key: rights.own(key), order: rights.own(order), ref: rights.own(ref), once: rights.own(once), label: rights.scope }))
  }

  /** Another caller's task is as one that does not exist. */
  async task (id: string): Promise<Task> {
    const task = await this.agent.task(id).catch((err: ReachError) => { if (err.details?.reason !== 'unknown task') { throw err } })
    if (task !== undefined && task.label === this.rights.scope) { return task }
    throw new ReachError('INVALID_INPUT', `this caller has no task ${quote(String(id))} at this gateway. A task is kept for 3 days after it ends.`, { details: { reason: 'unknown task' } })
  }

  /** Those that this caller submitted. */
  async tasks (query: Omit<TaskQuery, 'side' | 'label'> = {}): Promise<TaskSummary[]> {
    return this.agent.tasks.list({ ...query, side: 'sent', label: this.rights.scope ?? null })
  }

  session (id: string): Session {
    return this.agent.session(this.rights.own(id))
  }

  async publish (topic: string, data?: unknown): Promise<void> {
    this.rights.check('publish', topic)
    return this.verbs.publish(topic, data, this.traced({}))
  }

  async broadcast (topic: string, data?: unknown, options?: BroadcastOptions): Promise<BroadcastResult> {
    this.rights.check('publish', topic)
    return this.verbs.broadcast(topic, data, this.traced(options))
  }

  async subscribe (pattern: string, listener: TopicListener, options?: SubscribeOptions): Promise<Subscription> {
    this.rights.check('subscribe', pattern)
    return this.agent.subscribe(pattern, listener, options)
  }

  async provide (name: string, options: ProvideOptions, handler: Handler): Promise<Provided> {
    this.rights.check('provide', name)
    return this.agent.provide(name, options, handler)
  }

  /** Checks the choice of a tenant. */
  placed<Options extends { tenant?: string } | undefined> (options: Options): Options {
    if (options?.tenant !== undefined && options.tenant !== this.agent.tenant) { this.rights.check('tenants', options.tenant) }
    return options
  }

  private traced<Options> (given: Options | undefined): Options {
    return { traceparent: this.trace?.traceparent, tracestate: this.trace?.tracestate, onTrace: (id: string) => { this.traceId = id }, ...given } as Options
  }

  private sending<Options extends Pick<CallOptions, 'tenant' | 'session'>> (given: Options | undefined): Options {
    const options = this.traced(given)
    return this.isNarrow ? { ...this.placed(options), session: this.rights.own(options.session as string | undefined) } : options
  }

  private async guard<Result> (capability: string, work: () => Promise<Result>): Promise<Result> {
    this.rights.check('call', capability)
    return this.isNarrow ? work().catch(err => discreet(err, capability)) : work()
  }

  private guardEach<Item> (capability: string, open: () => AsyncIterableIterator<Item>): AsyncIterableIterator<Item> {
    if (!this.isNarrow) { return open() }
    let items: AsyncIterableIterator<Item> | undefined
    // A generator would hold `return` back until the next item came.
    return {
      next: async () => this.guard(capability, async () => (items ??= open()).next()),
      return: async () => await items?.return?.() ?? { done: true, value: undefined },
      [Symbol.asyncIterator] () { return this }
    }
  }
}
