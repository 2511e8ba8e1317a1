import { z } from 'zod'
import { SECOND } from '../protocols/limits.ts'
import { Claims } from './discovery/claims.ts'
import { lazy } from './lazy.ts'
import { checkSettings, settings } from './options.ts'
import type { CallAudit } from './audit/calls.ts'
import type { Verbs } from './calling/verbs.ts'
import type { Discovery } from './discovery/discovery.ts'
import type { Identity } from './identity/identity.ts'
import type { Agent, AskOptions, CallOptions, CapabilityInfo, Claim, ExplainOptions, FanoutOptions, FanoutOutcome, FindOptions, Finding, IntentExplanation, Match, MatchOptions, PeerInfo, Provided, ProviderInfo, Stats, TraceOptions } from './interface.ts'
import type { Member } from './member/member.ts'
import type { Reachability } from './paths/reachability.ts'
import type { Platform } from './platform/platform.ts'
import type { Provider } from './providing/provider.ts'
import type { Rater } from './routing/rater.ts'
import type { Session, SessionRef } from './sessions/interface.ts'
import type { Sessions } from './sessions/sessions.ts'
import type { SubmitOptions, Task, TaskControl } from './tasks/interface.ts'
import type { Tasks } from './tasks/tasks.ts'
import type { Observatory } from './telemetry/observatory.ts'
import type { Telemetry } from './telemetry/telemetry.ts'
import type { BroadcastOptions, BroadcastResult, SubscribeOptions, Subscription, TopicListener } from './topics/interface.ts'
import type { Topics } from './topics/topics.ts'
import type { Workflow } from './workflows/interface.ts'
import type { EventMap, Events, Listener } from '../protocols/events.ts'
import type { Explanation } from '../protocols/routing.ts'

/** How long a stopping agent's own calls have to settle, once its handlers are done. */
const OWN_CALLS_GRACE = SECOND

const stopOptions = settings({ grace: z.number().nonnegative().or(z.literal(Infinity)).default(Infinity) })

export interface AgentParts {
  platform: Platform
  events: Events
  identity: Identity
  member: Member
  discovery: Discovery
  reachability: Reachability
  provider: Provider
  rater: Rater
  verbs: Verbs
  tasks: Tasks
  topics: Topics
  sessions: Sessions
  telemetry: Telemetry
  audit: CallAudit
  observatory: Observatory
}

/** A thin front: each verb hands over to the part that owns it. */
export class ReachAgent implements Agent {
  readonly id: string
  readonly name: string
  readonly #parts: AgentParts
  readonly #resumable = new Set<string>()
  #claims?: Claims
  #stopped?: Promise<void>

  constructor (parts: AgentParts) {
    this.id = parts.member.id
    this.name = parts.identity.name
    this.#parts = parts
  }

  get tenant (): string {
    return this.#parts.identity.credential.tenant
  }

  async provide (name: string, options: unknown, handler?: unknown): Promise<Provided> {
    return this.#parts.provider.provide(typeof options === 'function' && handler === undefined ? { name, options: {}, handler: options } : { name, options: options ?? {}, handler })
  }

  async withdraw (name: string): Promise<void> {
    return this.#parts.provider.withdraw(name)
  }

  claim (onLost: Parameters<Agent['claim']>[0]): Claim {
    const { platform: { clock }, identity, discovery, member: { stopped, policy } } = this.#parts
    return (this.#claims ??= new Claims({ clock, identity, discovery, policy, stopped })).open(onLost)
  }

  call (capability: string, input?: unknown, options?: CallOptions): Promise<unknown> {
    return this.#parts.verbs.call(capability, input, options)
  }

  stream (capability: string, input?: unknown, options?: CallOptions): AsyncIterableIterator<unknown> {
    return this.#parts.verbs.stream(capability, input, options)
  }

  notify (capability: string, input?: unknown, options?: CallOptions): Promise<void> {
    return this.#parts.verbs.notify(capability, input, options)
  }

  async find (capability: string, options?: FindOptions): Promise<ProviderInfo[]> {
    return this.#parts.verbs.find(capability, options)
  }

  fanout (capability: string, input?: unknown, options?: FanoutOptions): AsyncIterableIterator<FanoutOutcome> {
    return this.#parts.verbs.fanout(capability, input, options)
  }

  async rate (capability: string, provider: string | { id: string }, score: number): Promise<void> {
    return this.#parts.rater.rate({ capability, provider, score })
  }

  async explain (capability: string, options?: ExplainOptions): Promise<Explanation> {
    return this.#parts.verbs.explain(capability, options)
  }

  async match (text: string, options?: MatchOptions): Promise<Match[]> {
    return this.#parts.verbs.asking.match(text, options)
  }

  async ask<Output> (text: string, input?: unknown, options?: AskOptions): Promise<Output> {
    return await this.#parts.verbs.asking.ask(text, input, options) as Output
  }

  async capabilities (options?: MatchOptions): Promise<CapabilityInfo[]> {
    return this.#parts.verbs.asking.list(options)
  }

  async explainIntent (text: string, options?: MatchOptions): Promise<IntentExplanation> {
    return this.#parts.verbs.asking.explain(text, options)
  }

  async confirm (text: string, capability: string, options?: Pick<MatchOptions, 'tenant'>): Promise<void> {
    return this.#parts.verbs.asking.confirm(text, capability, options)
  }

  submit (capability: string, input?: unknown, options?: SubmitOptions): Promise<Task> {
    return this.#parts.tasks.submit(capability, input, options)
  }

  session (id?: string | SessionRef): Session {
    return this.#parts.sessions.open(id)
  }

  async task<Output> (id: string): Promise<Task<Output>> {
    return await this.#parts.tasks.task(id) as Task<Output>
  }

  async workflow<Output> (definition: unknown): Promise<Workflow<Output>> {
    const { platform, tasks, verbs: { asking, tracer }, sessions, provider } = this.#parts
    const { openWorkflow } = lazy('./workflows/workflow.js')
    return await openWorkflow(definition, { id: this.id, platform, tasks, asking, tracer, sessions, provider, resumable: this.#resumable }) as Workflow<Output>
  }

  get tasks (): TaskControl {
    return this.#parts.tasks.control
  }

  async sql<Found> (text: string, values?: readonly unknown[]): Promise<Found[]> {
    return await this.#parts.tasks.sql(text, values) as Found[]
  }

  publish (topic: string, data?: unknown, options?: TraceOptions): Promise<void> {
    return this.#parts.topics.publish(topic, data, options)
  }

  async subscribe<Data> (pattern: string, listener: TopicListener<Data>, options?: SubscribeOptions): Promise<Subscription> {
    return this.#parts.topics.subscribe(pattern, listener as TopicListener, options)
  }

  async broadcast (topic: string, data?: unknown, options?: BroadcastOptions): Promise<BroadcastResult> {
    return this.#parts.topics.broadcast(topic, data, options)
  }

  peers (): PeerInfo[] {
    return this.#parts.member.peers().filter(({ kind }) => kind === 'agent').map(({ kind, ...peer }) => peer)
  }

  async diagnose (agent?: string): Promise<Finding[]> {
    return this.#parts.reachability.diagnose(checkSettings(z.string().max(256).optional(), agent, 'diagnose'))
  }

  on<Event extends keyof EventMap> (event: Event, listener: Listener<Event>): () => void {
    return this.#parts.events.on(event, listener)
  }

  stats (): Stats {
    const { member, events } = this.#parts
    return { calls: member.caller.pending, runs: member.callee.budget.calls, refusals: { ...events.refusals } }
  }

  get url (): string { return this.#parts.observatory.url }
  get isReady (): boolean { return this.#parts.observatory.isReady }

  metrics (): string {
    return this.#parts.observatory.metrics()
  }

  async stop (options: { grace?: number } = {}): Promise<void> {
    const { grace } = checkSettings(stopOptions, options, 'stop')
    // A second stop may have less patience than the first.
    this.#parts.member.callee.leave(grace)
    this.#parts.tasks.hurry(grace)
    this.#parts.topics.hurry(grace)
    return (this.#stopped ??= this.#shutDown(grace))
  }

  async [Symbol.asyncDispose] (): Promise<void> {
    return this.stop()
  }

  async #shutDown (grace: number): Promise<void> {
    const { provider, discovery, member, identity, tasks, topics } = this.#parts
    this.#parts.observatory.isServing = false
    provider.close()
    await tasks.stop(Promise.all([discovery.publisher.leave(), member.callee.drain()]))
    await topics.stop()
    await Promise.all([this.#parts.telemetry, this.#parts.audit].map(async part => part.leave(discovery.hubLink.hub)))
    discovery.stop()
    await member.stop(Math.min(grace, OWN_CALLS_GRACE))
    this.#parts.telemetry.stop()
    this.#parts.audit.stop()
    this.#parts.sessions.stop()
    identity.close()
    this.#parts.events.emit('stop', { name: this.name })
    await this.#parts.observatory.close()
  }
}
