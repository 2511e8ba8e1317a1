import { z } from 'zod'
import { checkSettings, settings } from '../../node/options.ts'
import { findSpans } from '../../node/telemetry/find-spans.ts'
import { Ring } from '../../node/telemetry/ring.ts'
import { quote } from '../../protocols/field-path.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { LEAVE_SPANS, MAX_SPANS, SPANS, readTraceparent } from '../../protocols/trace.ts'
import { isAmong } from '../canvass.ts'
import { waterfall } from './waterfall.ts'
import type { AgentRef, Trace, TraceList, TraceQuery, TraceSpan } from './interface.ts'
import type { Member } from '../../node/member/member.ts'
import type { Findable } from '../../node/telemetry/find-spans.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { SpanQuery, SpanRecord } from '../../protocols/trace.ts'
import type { Canvass, Whom } from '../canvass.ts'

const MAX_LEFT_SPANS = 16_384

const text = z.string().min(1).max(256).optional()
const traceQuery = settings({ capability: text, agent: text, tenant: text, failed: z.boolean().optional(), slowest: z.boolean().optional(), limit: z.int().min(1).max(500).default(50) })

/** An agent's span, with its start on this hub's monotonic clock. */
class Heard implements Findable {
  readonly startedAt: number

  constructor (readonly span: SpanRecord, readonly agent: AgentRef, now: number) {
    this.startedAt = now - span.age
  }

  get traceId (): string { return this.span.traceId }
  get name (): string { return this.span.name }
  get error (): SpanRecord['error'] { return this.span.error }
  elapsed (): number { return this.span.ms }
}

function traceIdIn (given: unknown): string {
  const lower = String(given).trim().toLowerCase()
  const id = readTraceparent(lower)?.traceId ?? lower
  if (!/^[\da-f]{8,32}$/.test(id)) { throw new ReachError('INVALID_INPUT', `${quote(String(given))} is not a trace id, which has 32 hexadecimal digits. The first 8 will do, and \`reach trace\` lists recent ones.`) }
  return id
}

/** Gathers spans from live agents, and from what stopped ones have left with any hub. */
export class Traces {
  private readonly left = new Ring<Heard>(MAX_LEFT_SPANS)

  constructor (private readonly parts: { clock: Clock, member: Member, canvass: Canvass }) {
    const { clock, member: { services } } = parts
    services.provide(LEAVE_SPANS, (spans, { id, name, tenant }) => {
      const agent = { id, name, tenant }
      for (const span of spans) { this.left.add(new Heard(span, agent, clock.monotonic())) }
      return null
    })
    services.provideToHubs(SPANS, query => this.findLeft(query).map(({ span, agent, startedAt }) => ({ ...span, agent, age: clock.monotonic() - startedAt })))
  }

  async search (given: TraceQuery): Promise<TraceList> {
    const { capability, ...query } = checkSettings(traceQuery, given, 'traces')
    const { spans, silent } = await this.gather({ ...query, name: capability })
    return { traces: spans, silent }
  }

  async show (given: string): Promise<Trace> {
    const trace = traceIdIn(given)
    const { spans, silent } = await this.gather({ trace, limit: MAX_SPANS })
    const ids = [...new Set(spans.map(({ traceId }) => traceId))]
    if (ids.length > 1) { throw new ReachError('INVALID_INPUT', `several traces start with ${trace}, such as ${ids[0]} and ${ids[1]}. Give more digits.`) }
    if (ids.length === 0) {
      const unsure = silent.length === 0 ? 'Agents keep only their recent spans, and under heavy load few of the quick successes.' : `${silent.length} did not answer, such as "${silent[0].name}".`
      throw new ReachError('INVALID_INPUT', `no agent has a span of the trace ${trace}. ${unsure}`, { details: { reason: 'unknown trace' } })
    }
    return { id: ids[0], ...waterfall(spans), isPartial: spans.length === MAX_SPANS, silent }
  }

  private findLeft (query: SpanQuery & Whom): Heard[] {
    return findSpans(this.left.all.filter(({ agent }) => isAmong(agent, query)), query)
  }

  private async gather (query: SpanQuery & Whom): Promise<{ spans: TraceSpan[], silent: AgentRef[] }> {
    const { clock, canvass } = this.parts
    let found = this.findLeft(query)
    const hear = (span: SpanRecord, agent: AgentRef): void => {
      if (found.push(new Heard(span, agent, clock.monotonic())) > 4 * query.limit) { found = findSpans(found, query) }
    }
    const silent = await Promise.all([
      canvass.askAll(canvass.online(query), SPANS, query, (spans, agent) => { for (const span of spans) { hear(span, agent) } }),
      canvass.askHubs(SPANS, query, spans => { for (const { agent, ...span } of spans) { if (agent !== undefined) { hear(span, agent) } } })
    ])
    const epoch = clock.now() - clock.monotonic()
    // An agent that is stopping has left its spans, and may still answer.
    const distinct = new Map(findSpans(found, query).map(({ span: { age, ...span }, agent, startedAt }) => [`${agent.id} ${span.traceId} ${span.id}`, { ...span, agent, start: epoch + startedAt }]))
    return { spans: structuredClone([...distinct.values()]), silent: silent.flat() }
  }
}
