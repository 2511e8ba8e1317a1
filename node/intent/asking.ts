import { z } from 'zod'
import { EXPLAIN_INTENT } from '../../protocols/catalog.ts'
import { LONGEST_TIMER } from '../../protocols/limits.ts'
import { capabilityName, plainName } from '../../protocols/names.ts'
import { ReachError, codeOf } from '../../protocols/reach-error.ts'
import { Encoded, INPUT, decode, encode } from '../../protocols/value/codec.ts'
import { callOptions, unsent } from '../calling/verbs.ts'
import { lazy } from '../lazy.ts'
import { callback, checkSettings, settings } from '../options.ts'
import { namingSchema } from './naming.ts'
import { answerWithin } from './patience.ts'
import { thresholdsSchema } from './thresholds.ts'
import type { Asker, AskerParts } from './asker.ts'
import type { CapabilityInfo, Decide, Embedder, IntentExplanation, IntentRoute, Match, MatchOptions } from './interface.ts'
import type { OpenSpan } from '../../protocols/trace.ts'
import type { Parent, Verbs } from '../calling/verbs.ts'
import type { AskOptions } from '../interface.ts'

const verdictShape = { thresholds: thresholdsSchema.optional(), fallback: z.union([capabilityName, z.literal(false)], 'must be a capability\'s name, or false').optional() }
const patience = z.number().positive().max(LONGEST_TIMER).optional()

/** The options of `createAgent` that concern intents. */
export const intentShape = {
  ...namingSchema.shape,
  ...verdictShape,
  embedder: z.custom<Embedder>(value => typeof (value as Partial<Embedder> | null)?.embed === 'function', 'must have an embed method, as what openAiEmbedder() returns has').optional(),
  embedTimeout: patience,
  decide: callback<Decide>().optional(),
  decideTimeout: patience
}

export type AskingSettings = z.output<z.ZodObject<typeof intentShape>>

function checkText (text: unknown): void {
  if (typeof text !== 'string') { throw new ReachError('INVALID_INPUT', `an intent must be a string, not ${typeof text}.`) }
}

/** The verbs that take an intent. The matcher is loaded on first use, so an agent that never asks pays nothing. */
export class Asking {
  private asker?: Asker
  private readonly schemas = {
    match: settings({ tenant: callOptions.shape.tenant, timeout: callOptions.shape.timeout, signal: callOptions.shape.signal }),
    ask: settings({ ...callOptions.shape, ...verdictShape, onRoute: callback<(route: IntentRoute) => void>().optional() })
  }

  constructor (private readonly parts: AskerParts, private readonly verbs: () => Verbs) {
    parts.member.services.provideToHubs(EXPLAIN_INTENT, async ({ text, tenant }) => this.explain(text, { tenant }))
  }

  /** Aliases that contradict each other are refused now, and not by the first `ask`. */
  start (): void {
    if (Object.keys(this.parts.settings.aliases).length > 0) { this.load() }
  }

  async match (text: string, given: MatchOptions = {}, parent?: Parent): Promise<Match[]> {
    try {
      checkText(text)
      const options = checkSettings(this.schemas.match, given, 'match')
      return await this.bounded(options, parent, async (asker, signal) => asker.match(text, { tenant: options.tenant, signal }))
    } catch (err) {
      throw unsent(err, parent)
    }
  }

  /** `serving` is the capability whose handler asks. */
  async ask (text: string, input: unknown, given: AskOptions = {}, parent?: Parent, serving?: string): Promise<unknown> {
    const { clock } = this.parts
    const startedAt = clock.monotonic()
    const plan = async ({ thresholds, fallback, onRoute, onTrace, ...rest }: z.output<typeof this.schemas.ask>, span: OpenSpan): Promise<Parameters<Verbs['call']>> => {
      const options = { ...rest, traceparent: span.traceparent, tracestate: span.tracestate }
      // As with `call`, a later change to the caller's object changes nothing.
      const sent = encode(input, INPUT)
      const { candidates, ...route } = await this.bounded(options, parent, async (asker, signal) => asker.route(text, { tenant: options.tenant, thresholds, fallback, serving, signal }))
      span.name = route.capability
      onRoute?.({ ...route })
      const timeout = options.timeout === undefined ? undefined : Math.max(1, Math.round(startedAt + options.timeout - clock.monotonic()))
      if (!route.isFallback) { return [route.capability, new Encoded(sent), { ...options, timeout }, parent] }
      // The tenant and the choice of providers were meant for the capability that was asked for.
      const { tenant, to, where, version, ...shared } = options
      return [route.capability, { text, input: decode(sent) ?? null, candidates }, { ...shared, timeout }, parent]
    }
    const verbs = this.verbs()
    let options: z.output<typeof this.schemas.ask>
    try {
      checkText(text)
      options = checkSettings(this.schemas.ask, given, 'ask')
    } catch (err) {
      throw unsent(err, parent)
    }
    // The span is named for what is called, never for the text, which is the user's.
    return verbs.tracer.around('ask', 'an intent', options, parent, async span => verbs.call(...await plan(options, span).catch(err => { throw unsent(err, span) })))
  }

  /** The capability that `ask` would call. No fallback stands in, since that takes another input. */
  async resolve (text: string, options: MatchOptions): Promise<string> {
    return this.bounded(options, undefined, async (asker, signal) => (await asker.route(text, { tenant: options.tenant, fallback: false, signal })).capability)
  }

  async explain (text: string, given: MatchOptions = {}): Promise<IntentExplanation> {
    checkText(text)
    const options = checkSettings(this.schemas.match, given, 'explainIntent')
    const { error, ...explained } = await this.bounded(options, undefined, async (asker, signal) => asker.explain(text, { tenant: options.tenant, signal }))
    return error === undefined ? explained : { ...explained, error: { code: error.code, message: error.message } }
  }

  async confirm (text: string, capability: string, given: Pick<MatchOptions, 'tenant'> = {}): Promise<void> {
    checkText(text)
    const { options: { tenant } } = checkSettings(z.object({ capability: capabilityName, options: settings({ tenant: plainName.optional() }) }), { capability, options: given }, 'confirm')
    return this.bounded({}, undefined, async asker => asker.confirm(text, capability, tenant))
  }

  async list (given: MatchOptions = {}): Promise<CapabilityInfo[]> {
    const options = checkSettings(this.schemas.match, given, 'capabilities')
    return this.bounded(options, undefined, async asker => asker.list(options.tenant))
  }

  private load (): Asker {
    return (this.asker ??= new (lazy('./intent/asker.js').Asker)(this.parts))
  }

  private async bounded<T> ({ timeout = Infinity, signal }: MatchOptions, parent: Parent | undefined, work: (asker: Asker, signal: AbortSignal) => Promise<T>): Promise<T> {
    const { clock, member: { stopped } } = this.parts
    const signals = [stopped, signal, parent?.signal].filter(one => one !== undefined)
    try {
      return await answerWithin(clock, Math.min(timeout, LONGEST_TIMER), signals, async joined => work(this.load(), joined))
    } catch (cause) {
      if (stopped.aborted) { throw new ReachError('STOPPED', 'this agent has stopped.') }
      const aborted = signals.find(one => one.aborted)
      const isLate = aborted === undefined ? cause instanceof DOMException : aborted === parent?.signal && codeOf(cause) === 'TIMEOUT'
      if (isLate) { throw new ReachError('TIMEOUT', 'the time ran out while the intent was being matched. Nothing was called.', { cause }) }
      throw aborted === undefined ? cause : new ReachError('CANCELLED', 'cancelled while the intent was being matched. Nothing was called.', { cause })
    }
  }
}
