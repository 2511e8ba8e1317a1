import { isFailure } from '../../protocols/trace.ts'
import type { SpanQuery, SpanRecord } from '../../protocols/trace.ts'

export interface Findable extends Pick<SpanRecord, 'traceId' | 'name' | 'error'> {
  startedAt: number
  elapsed(): number
}

/** The spans of one trace, earliest first; or one span for each trace that fits, newest or slowest first. Agents answer with it, and hubs merge with it. */
export function findSpans<Span extends Findable> (spans: Span[], { trace, name, failed, slowest, limit }: SpanQuery): Span[] {
  if (trace !== undefined) { return spans.filter(({ traceId }) => traceId.startsWith(trace)).sort((a, b) => a.startedAt - b.startedAt).slice(0, limit) }
  const longest = new Map<string, { span: Span, ms: number }>()
  for (const span of spans) {
    if ((name !== undefined && span.name !== name) || (failed === true && !isFailure(span.error))) { continue }
    const ms = span.elapsed()
    if (ms >= (longest.get(span.traceId)?.ms ?? -Infinity)) { longest.set(span.traceId, { span, ms }) }
  }
  return [...longest.values()].sort((a, b) => slowest === true ? b.ms - a.ms : b.span.startedAt - a.span.startedAt).slice(0, limit).map(({ span }) => span)
}
