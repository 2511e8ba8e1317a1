import { raceSignal } from 'race-signal'
import { z } from 'zod'
import { waitUpTo } from '../../protocols/clock.ts'
import { MAX_VALUE_BYTES, SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { headersOf } from '../../protocols/trace.ts'
import { encode } from '../../protocols/value/codec.ts'
import { traceShape } from '../calling/call-context.ts'
import { unsent } from '../calling/verbs.ts'
import { callback, checkSettings, settings } from '../options.ts'
import { Bodies } from './bodies.ts'
import { Confirmation, patienceFor } from './confirmation.ts'
import { Gossip } from './gossip.ts'
import { DEFAULT_BUFFER, Inbox } from './inbox.ts'
import { Inlet } from './inlet.ts'
import { Listing } from './listing.ts'
import { Messenger } from './messenger.ts'
import { checkPattern } from './names.ts'
import { Outlet } from './outlet.ts'
import { Rights } from './rights.ts'
import type { BroadcastOptions, BroadcastResult, Missed, SubscribeOptions, Subscription, TopicListener } from './interface.ts'
import type { Named } from './listing.ts'
import type { Posting } from './outlet.ts'
import type { TopicParts } from './parts.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { ValueRole } from '../../protocols/value/sendable.ts'
import type { Parent } from '../calling/verbs.ts'
import type { Discovery } from '../discovery/discovery.ts'
import type { TraceOptions } from '../interface.ts'
import type { Tracer } from '../telemetry/tracer.ts'

const DATA: ValueRole = { name: 'data', invalid: 'INVALID_INPUT', maxBytes: MAX_VALUE_BYTES }
/** How long a stopping publisher waits for a lookup. */
const LOOKUP_PATIENCE = 15 * SECOND

const subscribeOptions = settings({ buffer: z.number().int().nonnegative().default(DEFAULT_BUFFER), onMissed: callback<(missed: Missed) => void>().optional(), onEnd: callback<(why: ReachError) => void>().optional() })

const publishOptions = settings(traceShape)
const UNTRACED: TraceOptions = {}

const broadcastOptions = settings({
  ...traceShape,
  all: z.boolean().default(false),
  priority: z.enum(['control', 'normal']).default('normal'),
  timeout: z.number().positive().optional(),
  signal: z.instanceof(AbortSignal).optional()
})

const stopped = (): ReachError => new ReachError('STOPPED', 'this agent has stopped.')

/** The topic verbs. Nothing behind them is built, loaded or started until one is used. */
export class Topics {
  private built?: TopicParts
  private inlet?: Inlet
  private outlet?: Outlet
  /** The size of the largest message so far, which says how long confirmations may take. */
  private largest = 0
  private isStopped = false
  private isFlushed = false
  private readonly graces: Timer[] = []
  private readonly outOfGrace = Promise.withResolvers<void>()

  constructor (private readonly given: Pick<TopicParts, 'clock' | 'random' | 'events' | 'identity' | 'member'>, private readonly discovery: Discovery, private readonly tracer: Tracer) {
    given.member.onRevoked = () => { this.review() }
    given.member.policy.onChange(() => { this.review() })
  }

  publish (topic: string, data: unknown, options?: TraceOptions, parent?: Parent): Promise<void> {
    try {
      return this.post(topic, this.encode(data), options === undefined ? UNTRACED : checkSettings(publishOptions, options, 'publish'), parent)
    } catch (err) {
      const error = unsent(err, parent)
      const refused = Promise.reject(error)
      // This also keeps a message that nobody awaits from crashing the process.
      refused.catch(() => { this.given.events.emit('warning', { code: error.code, message: `a message was not published: ${error.message}` }) })
      return refused
    }
  }

  async subscribe (pattern: string, listener: TopicListener, options: SubscribeOptions = {}): Promise<Subscription> {
    if (this.isStopped) { throw stopped() }
    const inbox = new Inbox(checkPattern(pattern), checkSettings(callback<TopicListener>(), listener, 'subscribe\'s listener'), checkSettings(subscribeOptions, options, 'subscribe'), this.given.events, this.tracer)
    const subscription = await (this.inlet ??= new Inlet(this.parts)).subscribe(pattern, inbox)
    if (this.isStopped) { throw stopped() }
    return subscription
  }

  async broadcast (topic: string, data: unknown, options: BroadcastOptions = {}, parent?: Parent): Promise<BroadcastResult> {
    try {
      const { signal, ...checked } = checkSettings(broadcastOptions, options, 'broadcast')
      const cancelled = (): ReachError => new ReachError('CANCELLED', `the broadcast to "${topic}" was cancelled. It may have arrived.`)
      const signals = [signal, parent?.signal].filter(given => given !== undefined)
      if (signals.some(({ aborted }) => aborted)) { throw cancelled() }
      return await signals.reduce(async (work, given) => raceSignal(work, given, { translateError: cancelled }), this.confirm(topic, this.encode(data), checked, parent))
    } catch (err) {
      throw unsent(err, parent)
    }
  }

  /** Call it when someone may have lost the right to publish or subscribe. */
  review (): void {
    this.outlet?.review()
    this.inlet?.review()
  }

  /** `stop` waits for subscribers until `grace` from now at the latest. */
  hurry (grace: number): void {
    if (grace !== Infinity && !this.isFlushed) { this.graces.push(this.given.clock.after(grace, this.outOfGrace.resolve)) }
  }

  /** Waits until subscribers have what was published, for as long as they make progress. Then it unsubscribes. */
  async stop (): Promise<void> {
    this.isStopped = true
    if (this.outlet !== undefined) {
      await this.flush(this.outlet)
      this.outlet.audience.close()
    }
    this.isFlushed = true
    for (const timer of this.graces) { timer.cancel() }
    if (this.inlet !== undefined) { await waitUpTo(this.given.clock, SECOND, this.inlet.close()) }
    await this.built?.gossip.stop()
  }

  private get parts (): TopicParts {
    if (this.built !== undefined) { return this.built }
    const { identity, member, events } = this.given
    const { tenant } = identity.credential
    const shared = { ...this.given, rights: new Rights(identity, member.policy), messenger: new Messenger(member) }
    return (this.built = { ...shared, listing: new Listing(this.discovery, member, tenant), gossip: new Gossip(member, shared.rights, events, tenant), bodies: new Bodies(shared) })
  }

  private openOutlet (): Outlet {
    if (this.isStopped) { throw stopped() }
    return (this.outlet ??= new Outlet(this.parts))
  }

  private post (topic: string, value: Buffer, lineage: TraceOptions, parent?: Parent, posting?: Posting): Promise<void> {
    const outlet = this.openOutlet()
    const span = this.tracer.beginPublish(String(topic), lineage, parent)
    if (span === undefined) { return outlet.post(topic, value, posting) }
    const failed = (err: unknown): void => { span.end({ code: unsent(err).code }) }
    try {
      const posted = outlet.post(topic, value, { ...posting, trace: headersOf(span), session: parent?.place?.id })
      posted.then(() => { span.end() }, failed)
      return posted
    } catch (err) {
      failed(err)
      throw err
    }
  }

  private encode (data: unknown): Buffer {
    const value = encode(data, DATA)
    this.largest = Math.max(this.largest, value.length)
    return value
  }

  private async confirm (topic: string, value: Buffer, { all, priority, timeout = patienceFor(value.length), ...lineage }: BroadcastOptions & { all: boolean }, parent?: Parent): Promise<BroadcastResult> {
    const urgent = priority === 'control'
    const sent = Promise.withResolvers<Confirmation>()
    this.post(topic, value, lineage, parent, { urgent, onSent: feeds => { sent.resolve(new Confirmation(feeds, urgent)) } }).catch(sent.reject)
    const [expected, confirmation] = await Promise.all([
      this.parts.listing.rollCall(topic, all, Math.min(timeout, 3 * SECOND)),
      sent.promise.then(async confirmation => confirmation.wait(this.given.clock, timeout).then(() => confirmation))
    ])
    return confirmation.close(expected ?? (all ? this.acquaintances(topic) : []), all)
  }

  /** With no hub to list the tenant's agents, those that this one is connected to stand for them. */
  private acquaintances (topic: string): Named[] {
    const { member, events, rights } = this.parts
    events.emit('warning', { code: 'UNREACHABLE', message: `no hub could list the members, so the broadcast to "${topic}" counts only subscribers and connected agents.` })
    return [...member.gate.members()].map(([, credential]) => credential).filter(credential => credential.kind === 'agent' && rights.toTakePart(credential) === undefined)
  }

  private async flush (outlet: Outlet): Promise<void> {
    const { clock, events } = this.given
    await waitUpTo(clock, LOOKUP_PATIENCE, Promise.race([outlet.settled(), this.outOfGrace.promise]))
    const confirmation = new Confirmation(new Set(outlet.audience.followers.map(({ feed }) => feed)), false)
    for (let before = -1; confirmation.progress > before;) {
      before = confirmation.progress
      if (await confirmation.wait(clock, patienceFor(this.largest), this.outOfGrace.promise)) { break }
    }
    const { missing } = confirmation.close()
    if (missing.length === 0) { return }
    events.emit('unconfirmed', { missing })
    events.emit('warning', { code: 'UNREACHABLE', message: `this agent stopped before ${missing.length} of its subscribers, such as "${missing[0]}", had confirmed its last messages.` })
  }
}
