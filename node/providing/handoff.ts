import { MAX_HOPS, chain as chainSchema } from '../../protocols/call/handoff.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { KiB, SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { NO_STORE } from '../../protocols/task.ts'
import { INPUT, decode, encode } from '../../protocols/value/codec.ts'
import { handoffOptions, unsent } from '../calling/verbs.ts'
import { checkSettings } from '../options.ts'
import { SessionHandle } from '../sessions/handle.ts'
import type { Work } from './work.ts'
import type { Hop } from '../../protocols/call/handoff.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { CallContext } from '../calling/call-context.ts'
import type { Parent, Verbs } from '../calling/verbs.ts'
import type { HandoffOptions } from '../sessions/interface.ts'
import type { Tasks } from '../tasks/tasks.ts'

const SNAPSHOT = { name: 'context', invalid: 'INVALID_INPUT', maxBytes: 256 * KiB } as const
/** How long an answer waits for its event to be stored, so that whoever gets the one can read the other. */
const RECORD_PATIENCE = SECOND

type Choice = Omit<HandoffOptions, 'context'>
type Carried = NonNullable<CallContext['handoff']>

export interface HandoffParts {
  clock: Clock
  self: Pick<Hop, 'id' | 'name'>
  verbs: Verbs
  tasks: Tasks
}

/** The items of a generator that a call was handed to. */
export class Relayed implements AsyncIterable<unknown> {
  constructor (private readonly items: AsyncIterable<unknown>) {}

  [Symbol.asyncIterator] (): AsyncIterator<unknown> {
    return this.items[Symbol.asyncIterator]()
  }
}

/**
 * One handler's handoffs. The agent calls the next one itself, and passes on its answer, so a handoff has the rights,
 * the deadline and the promises of any other call or task.
 */
export class Handoffs {
  /** What the latest handoff came to: a result, or `Relayed` items. */
  answer?: { value: unknown }
  private readonly chain: Hop[]
  private count = 0

  constructor (private readonly parts: HandoffParts, private readonly run: Work, private readonly parent: Parent, private readonly arrived: CallContext) {
    this.chain = [...arrived.handoff?.chain ?? [], { ...parts.self, capability: run.arrival.capability }]
  }

  start (capability: string, input: unknown, options: HandoffOptions = {}): Promise<unknown> & AsyncIterable<unknown> {
    const answer = this.pass(capability, input, options).then(async value => {
      if (!(value instanceof Relayed)) { await this.record(capability, 'ok') }
      return (this.answer = { value }).value
    }, async err => this.fail(capability, err))
    return Object.assign(answer, {
      async * [Symbol.asyncIterator] () {
        const value = await answer
        yield * (value instanceof Relayed ? value : [value])
      }
    })
  }

  private async pass (capability: string, given: unknown, options: HandoffOptions): Promise<unknown> {
    const { context, metadata = this.arrived.metadata, ...wanted } = checkSettings(handoffOptions, options, 'handoff')
    const carried = { chain: this.chain, context: context === undefined ? undefined : encode(context, SNAPSHOT) }
    if (this.chain.length >= MAX_HOPS) { throw this.loop(capability, `it has passed through ${MAX_HOPS} agents`) }
    let input = given
    if (this.chain.some(hop => hop.capability === capability)) {
      input = decode(encode(given, INPUT))
      wanted.to = await this.newcomer(capability, wanted)
    }
    const asTask = this.run.task !== undefined && this.parts.tasks.storeId !== NO_STORE
    return asTask ? this.submit(capability, input, { ...wanted, metadata }, carried) : this.call(capability, input, { ...wanted, metadata }, carried)
  }

  /** A capability may come twice in a chain, but not at the same agent. Replicas count as one, unless one is named by its id. */
  private async newcomer (capability: string, wanted: Choice): Promise<string | undefined> {
    const providers = await this.parts.verbs.find(capability, wanted)
    const visited = this.chain.filter(hop => hop.capability === capability)
    const next = providers.find(({ id, name }) => !visited.some(hop => hop.id === id || (hop.name === name && wanted.to !== id)))
    if (next !== undefined) { return next.id === wanted.to ? next.id : next.name }
    if (providers.length === 0) { throw new ReachError('NO_PROVIDER', `no provider of "${capability}" fits the choice.`) }
    throw this.loop(capability, 'every provider that fits has had it already')
  }

  private async call (capability: string, input: unknown, choice: Choice, carried: Carried): Promise<unknown> {
    let isWhole = false
    const items = this.parts.verbs.handOn(capability, input, {
      ...choice,
      onProgress: value => { this.run.progress(value) },
      onProvider: provider => { this.tell([{ ...provider, capability }]) },
      onHandoff: rest => { this.tell(rest) }
    }, this.parent, carried, () => { isWhole = true })
    const first = await items.next()
    if (isWhole) { return first.value }
    return new Relayed(this.relay(capability, first.done === true ? [] : [first.value], items))
  }

  private async * relay (capability: string, arrived: unknown[], rest?: AsyncIterableIterator<unknown>): AsyncGenerator {
    try {
      yield * arrived
      yield * rest ?? []
      await this.record(capability, 'ok')
    } catch (err) {
      await this.fail(capability, err)
    } finally {
      await rest?.return?.()
    }
  }

  /** A later attempt opens the same task, so a crash here runs nothing twice there. */
  private async submit (capability: string, input: unknown, choice: Choice, carried: Carried): Promise<unknown> {
    const { run, parent, parts: { tasks } } = this
    const task = await tasks.submit(capability, input, { ...choice, ref: `handoff ${run.caller.id} ${run.task?.id} ${run.task?.round} ${this.count++}` }, parent, carried)
    let hasValue = false
    try {
      for await (const event of task.events({ signal: run.signal })) {
        if (event.type === 'routed') { this.tell([{ ...event.provider, capability }]) }
        if (event.type === 'handoff') { this.tell(event.chain) }
        if (event.type === 'progress') { run.progress(event.value) }
        hasValue = event.type === 'succeeded' && event.value !== undefined
      }
    } catch (err) {
      if (run.signal.aborted && await tasks.isCalledOff(run.task?.id, run.signal)) { await task.cancel() }
      throw err
    }
    // Items are passed on at the end, since a new attempt at the other agent starts them afresh.
    const result = await task.result()
    return hasValue || !Array.isArray(result) ? result : new Relayed(this.relay(capability, result))
  }

  /** Tells the caller where its call is now. */
  private tell (onward: Hop[]): void {
    const told = chainSchema.safeParse([this.chain.at(-1), ...onward])
    if (told.success) { this.run.handedOff(told.data) }
  }

  /** A handoff does not fail with its session, which may be full, another tenant's, or without its owner. */
  private async record (to: string, outcome: string): Promise<void> {
    const { place } = this.parent
    if (place?.owner === undefined) { return }
    await waitUpTo(this.parts.clock, RECORD_PATIENCE, new SessionHandle(place).append('handoff', { from: this.run.arrival.capability, to, outcome }))
  }

  private async fail (capability: string, err: unknown): Promise<never> {
    const error = this.passedOn(err, capability)
    // An attempt that was interrupted has not ended the task that it handed off.
    if (this.run.task === undefined || !this.run.signal.aborted) { await this.record(capability, error.code) }
    throw error
  }

  private loop (capability: string, why: string): ReachError {
    const route = this.chain.map(hop => `"${hop.capability}" on "${hop.name}"`).join(' > ')
    return new ReachError('HANDLER_FAILED', `a loop of handoffs was cut, since ${why}: ${route} > "${capability}".`, { details: { reason: 'handoff loop', chain: this.chain, expected: true } })
  }

  /** The next agent's error is this call's own. It has had its retries, which would multiply along the chain. */
  private passedOn (err: unknown, capability: string): ReachError {
    const { code, message, cause, details: { traceId, task, state, ...details } } = unsent(err)
    const isWorded = details.chain !== undefined
    const text = isWorded ? message : `"${this.parts.self.name}" handed the call off to "${capability}": ${message}`
    return new ReachError(code, text, { retryable: code === 'STOPPED', cause, details: { chain: this.chain, ...details } })
  }
}
