import { z } from 'zod'
import { toReachError } from '../../../protocols/failure.ts'
import { MAX_METADATA_BYTES } from '../../../protocols/limits.ts'
import { capabilityName, checkCapabilityName } from '../../../protocols/names.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { headersOf } from '../../../protocols/trace.ts'
import { decode, encode } from '../../../protocols/value/codec.ts'
import { contextShape, traceShape, writeContext } from '../../calling/call-context.ts'
import { selection } from '../../calling/verbs.ts'
import { checkSettings, settings } from '../../options.ts'
import { digest } from '../digest.ts'
import { NAMED, stamp } from '../store/ranks.ts'
import { needsDisk, objection } from './choice.ts'
import { Destinations } from './destinations.ts'
import { TASK_INPUT, targetOf } from './outbox.ts'
import type { DestinationParts } from './destinations.ts'
import type { Events } from '../../../protocols/events.ts'
import type { OpenSpan } from '../../../protocols/trace.ts'
import type { CallContext } from '../../calling/call-context.ts'
import type { Origin } from '../../calling/verbs.ts'
import type { Sessions } from '../../sessions/sessions.ts'
import type { Tracer } from '../../telemetry/tracer.ts'
import type { Desk } from '../desk.ts'
import type { SubmitOptions, Task } from '../interface.ts'
import type { Sent } from '../store/records.ts'

const MAX_SUBMITTING = 131_072
const MAX_DESTINATIONS = 4096
const OPTION = { name: 'options', invalid: 'INVALID_INPUT', maxBytes: MAX_METADATA_BYTES } as const

const name = z.string().min(1).max(256).optional()

const submitOptions = settings({
  ...selection,
  ...contextShape,
  ...traceShape,
  key: name,
  order: name,
  ref: name,
  once: name,
  label: name,
  callback: z.preprocess(value => typeof value === 'string' ? { capability: value } : value, settings({ capability: capabilityName, anchor: z.unknown().optional() })).optional()
})

const NO_OPTIONS: z.output<typeof submitOptions> = {}

export interface SubmissionParts extends DestinationParts {
  events: Events
  sessions: Sessions
  tracer: Tracer
  desk(onDisk: boolean): Promise<Desk>
}

/** `submit`: checks a task, and puts it in the store that its capability's reliability calls for. */
export class Submissions {
  private readonly known = new Map<string, Destinations>()
  /** Submits reach the store in the order of their calls, even if one has to look its capability up first. */
  private turn: Promise<unknown> = Promise.resolve()
  private submitting = 0
  private lastStamp = 0

  constructor (private readonly parts: SubmissionParts) {}

  destinations ({ target, capability, wanted }: Pick<Sent, 'target' | 'capability' | 'wanted'>): Destinations {
    let destinations = this.known.get(target)
    if (destinations === undefined) {
      if (this.known.size === MAX_DESTINATIONS) { this.known.clear() }
      this.known.set(target, destinations = new Destinations(this.parts, capability, wanted))
    }
    return destinations
  }

  async submit (capability: string, input: unknown, given?: SubmitOptions, parent?: Origin, handoff?: CallContext['handoff']): Promise<Task> {
    checkCapabilityName(capability)
    const options = given === undefined ? NO_OPTIONS : checkSettings(submitOptions, given, 'submit')
    return this.parts.tracer.around('submit', capability, options, parent, async span => {
      const task = await this.store(capability, input, options, span, parent, handoff)
      span.task = task.id
      return task
    })
  }

  /** Resolves once every submit so far has reached its store. */
  async settled (): Promise<void> {
    await this.turn
  }

  private async store (capability: string, input: unknown, options: z.output<typeof submitOptions>, span: OpenSpan, parent?: Origin, handoff?: CallContext['handoff']): Promise<Task> {
    const own = this.parts.identity.credential.tenant
    const { key, order, once, ref = once, label, callback, session, metadata, traceparent, tracestate, onTrace, tenant = own, ...chosen } = options
    const picky = Object.values(chosen).some(value => value !== undefined)
    const wanted = picky ? { ...decode(encode(chosen, OPTION)) as typeof chosen, tenant } : { tenant }
    const context = writeContext(this.parts.sessions.choose(session, parent?.place), { metadata, tenant }, handoff)
    const parcel = { capability, input: encode(input, TASK_INPUT), traceId: span.traceId, ...headersOf(span), context, key, line: order, picky }
    const then = callback && { capability: callback.capability, tenant: own, anchor: encode(callback.anchor, OPTION), ...headersOf(span) }
    const target = targetOf(capability, wanted)
    const destinations = this.destinations({ target, capability, wanted })
    destinations.checkAllowed(parcel.input, parcel.traceId)
    if (this.submitting >= MAX_SUBMITTING) {
      this.parts.events.refuse('open submits')
      throw new ReachError('OVERLOADED', `${MAX_SUBMITTING} submits are waiting for the disk. Await some before submitting more.`)
    }

    const queued = this.turn.then(async () => {
      await destinations.look()
      if (destinations.denial !== undefined) { throw destinations.denial }
      const view = destinations.view()
      if (key === undefined && once !== undefined && objection(view, capability, { key: once }) === undefined) { parcel.key = once }
      const refusal = objection(view, capability, parcel)
      if (refusal !== undefined) { throw toReachError(refusal) }
      // Providers may differ, as in a rollout, and the task may go to any of them.
      const tiers = (view.online.length > 0 ? view.online : view.absent).map(({ capability }) => capability.reliability)
      const reliability = tiers[Math.max(0, tiers.findIndex(tier => needsDisk(tier, {})))]
      const onDisk = needsDisk(reliability, parcel) || ref !== undefined
      const desk = await this.parts.desk(onDisk)
      const [{ sender, store: { names: { salt } } }, full] = [desk, desk.refusal('sent')]
      if (full !== undefined) { throw toReachError(full) }
      parcel.line &&= digest(salt, order)
      const id = ref === undefined ? this.newId(onDisk) : NAMED + digest(salt, capability, ref)
      return { stored: sender.submit({ id, target, wanted, reliability, callback: then, label, parcel }, ref !== undefined, once !== undefined) }
    })
    this.turn = queued.catch(() => {})
    this.submitting++
    try {
      return await (await queued).stored
    } finally {
      this.submitting--
    }
  }

  /** Ids rise, so that each lands at the end of the store's index, however large that is. The rest cannot be guessed. */
  private newId (onDisk: boolean): string {
    this.lastStamp = Math.max(this.lastStamp + 1, Math.floor(this.parts.clock.now()) * 1000)
    return `${onDisk ? 'd' : 'm'}${stamp(this.lastStamp)}${this.parts.tracer.ids.next().slice(0, 16)}`
  }
}
