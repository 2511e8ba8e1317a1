import { toFailure } from '../../protocols/failure.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { impliedRoot, isFailure, readTraceparent } from '../../protocols/trace.ts'
import { findSpans } from './find-spans.ts'
import { OpenTelemetry, hasSdk } from './open-telemetry.ts'
import { Ring } from './ring.ts'
import { Sampler } from './sampler.ts'
import { Span, detached } from './span.ts'
import { TraceIds } from './trace-ids.ts'
import type { Beat } from './beat.ts'
import type { SpanOwner } from './span.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Random } from '../../protocols/random.ts'
import type { OpenSpan, SpanQuery, SpanRecord, TraceContext, TraceHeaders } from '../../protocols/trace.ts'

/** A span that takes this many milliseconds is kept under any load. */
export const SLOW = 100

type Kind = SpanRecord['kind']

/** Where the options of new work place it in a trace. */
export interface Lineage extends Partial<TraceHeaders> {
  onTrace?(traceId: string): void
}

/** Makes an agent's spans, and keeps the recent ones. Failed and slow ones have rings of their own, so that no flood of others pushes them out. */
export class Tracer implements SpanOwner {
  readonly sampler: Sampler
  readonly ids: TraceIds
  private readonly rings = { sampled: new Ring<Span>(16_384), slow: new Ring<Span>(2048), failed: new Ring<Span>(2048) }
  private bridge?: OpenTelemetry

  constructor (private readonly parts: { name: string, clock: Clock, random: Random, events: Events, beat: Beat }) {
    this.sampler = new Sampler(parts.beat)
    this.ids = new TraceIds(parts.random)
  }

  find (query: SpanQuery): SpanRecord[] {
    const now = this.now()
    return findSpans(this.spans, query).map(span => span.record(now))
  }

  latest (count: number): SpanRecord[] {
    const now = this.now()
    return this.spans.sort((a, b) => b.startedAt + b.elapsed() - a.startedAt - a.elapsed()).slice(0, count).map(span => span.record(now))
  }

  /** The option wins. Then comes the active span, if it is part of the trace of the handler, whose own span is `inherited`. */
  private parentOf (given: Lineage, inherited?: TraceHeaders): TraceContext | undefined {
    const named = readTraceparent(given.traceparent, given.tracestate)
    if (named !== undefined) { return named }
    const [handler, active] = [readTraceparent(inherited?.traceparent, inherited?.tracestate), this.sdk?.active]
    return active !== undefined && (handler === undefined || handler.traceId === active.traceId) ? active : handler
  }

  /** For work that starts here. */
  begin (kind: Kind, name: string, lineage: Lineage, inherited?: TraceHeaders): Span {
    const parent = this.parentOf(lineage, inherited)
    const span = this.open(kind, name, parent, parent === undefined ? this.sampler.begins() : this.sampler.continues(parent.sampled))
    try {
      lineage.onTrace?.(span.traceId)
    } catch (cause) {
      span.end({ code: 'CANCELLED' })
      throw new ReachError('CANCELLED', `"${name}" was cancelled, because its onTrace threw.`, { cause })
    }
    return span
  }

  /** As `begin`, but undefined for a call that starts a trace which nobody will keep. That costs one counter. */
  beginCall (name: string, lineage: Lineage, inherited?: TraceHeaders): Span | undefined {
    return this.follow('call', name, lineage, inherited) ?? (this.sampler.begins() ? this.open('call', name, undefined, true) : undefined)
  }

  /** Likewise, for a message. */
  beginPublish (topic: string, lineage: Lineage, inherited?: TraceHeaders): Span | undefined {
    return this.follow('publish', topic, lineage, inherited) ?? (this.sampler.publishes() ? this.open('publish', topic, undefined, true) : undefined)
  }

  /** As `begin`, but undefined if nothing asks for a trace. */
  private follow (kind: Kind, name: string, lineage: Lineage, inherited?: TraceHeaders): Span | undefined {
    return inherited !== undefined || lineage.traceparent !== undefined || lineage.onTrace !== undefined || hasSdk() ? this.begin(kind, name, lineage, inherited) : undefined
  }

  /** For a message that has arrived. Undefined if nothing asks for a trace. */
  receive (topic: string, { traceparent, tracestate }: Partial<TraceHeaders>): Span | undefined {
    const parent = readTraceparent(traceparent, tracestate)
    return parent === undefined && !hasSdk() ? undefined : this.open('message', topic, parent, this.sampler.continues(parent?.sampled === true))
  }

  /** Gives `work` a span that ends as it does. */
  async around<Result> (kind: Kind, name: string, lineage: Lineage, inherited: TraceHeaders | undefined, work: (span: OpenSpan) => Promise<Result>): Promise<Result> {
    const span = this.begin(kind, name, lineage, inherited)
    try {
      return await span.within(async () => work(span))
    } catch (err) {
      span.end({ code: toFailure(err, 'INVALID_INPUT').code })
      throw err
    } finally {
      span.end()
    }
  }

  open (kind: Kind, name: string, parent: TraceContext | undefined, isKept: boolean, startedAt = this.now()): Span {
    const exported = this.sdk?.start(kind, name, parent)
    const span = new Span(this, kind, name, exported?.context ?? this.context(parent, isKept), parent?.id, startedAt)
    span.exported = exported
    if (isKept) {
      span.isKept = true
      this.rings.sampled.add(span)
    }
    return span
  }

  /** The span of a call that `beginCall` passed over, and that has turned out to matter. */
  belated (name: string, traceId: string, startedAt: number): Span {
    return new Span(this, 'call', name, { ...impliedRoot(detached(traceId)), sampled: true }, undefined, startedAt)
  }

  now (): number {
    return this.parts.clock.monotonic()
  }

  ended (span: Span): void {
    const { events } = this.parts
    const ring = this.ringFor(span)
    ring?.add(span)
    span.exported?.end(span.record(this.now()))
    span.exported = undefined
    if (events.wants('span') && (span.isKept || ring !== undefined)) { events.emit('span', span.record(this.now())) }
  }

  private ringFor (span: Span): Ring<Span> | undefined {
    if (isFailure(span.error) || span.retries !== undefined) { return this.rings.failed }
    return span.elapsed() >= SLOW ? this.rings.slow : undefined
  }

  private get spans (): Span[] {
    return [...new Set(Object.values(this.rings).flatMap(ring => ring.all))]
  }

  private get sdk (): OpenTelemetry | undefined {
    return hasSdk() ? (this.bridge ??= new OpenTelemetry(this.parts.name)) : undefined
  }

  private context (parent: TraceContext | undefined, sampled: boolean): TraceContext {
    const drawn = this.ids.next()
    return parent === undefined ? { ...impliedRoot(detached(drawn)), sampled } : { traceId: parent.traceId, id: detached(drawn.slice(16)), sampled, tracestate: parent.tracestate }
  }
}
