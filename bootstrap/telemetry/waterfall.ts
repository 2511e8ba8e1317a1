import type { Trace, TraceSpan } from './interface.ts'

/**
 * How far to move a span so that it makes sense under its parent. Another agent's times are late by however long its answer took to reach the hub.
 * A run lies within its call, with the network's time taken as equal both ways. Any other span at least starts no sooner than its parent.
 */
function correction (start: number, span: TraceSpan, parent: TraceSpan): number {
  if (span.agent.id === parent.agent.id) { return 0 }
  const sent = parent.start + (parent.waited ?? 0)
  const slack = parent.start + parent.ms - sent - span.ms
  const isLastTry = span.kind === 'run' && parent.peer?.id === span.agent.id && span.error?.code === parent.error?.code && parent.running !== true
  const isOneOfSeveral = parent.retries !== undefined && span.error !== undefined
  return isLastTry && !isOneOfSeveral && slack >= 0 ? sent + slack / 2 - start : Math.max(0, parent.start - start)
}

/** Orders a trace's spans as a tree. A span whose parent is missing stands at the top. */
export function waterfall (spans: TraceSpan[]): Pick<Trace, 'start' | 'ms' | 'spans'> {
  const byTime = [...spans].sort((a, b) => a.start - b.start)
  const ids = new Set(spans.map(({ id }) => id))
  const children = new Map<string | undefined, TraceSpan[]>()
  for (const span of byTime) {
    const parent = span.parent !== undefined && ids.has(span.parent) ? span.parent : undefined
    children.set(parent, [...children.get(parent) ?? [], span])
  }
  const placed = new Map<TraceSpan, TraceSpan & { depth: number }>()
  const place = (span: TraceSpan, depth: number, shift: number, parent?: TraceSpan): void => {
    if (placed.has(span)) { return }
    const inherited = span.agent.id === parent?.agent.id ? shift : 0
    const moved = inherited + (parent === undefined ? 0 : correction(span.start + inherited, span, parent))
    const own = { ...span, start: span.start + moved, depth }
    placed.set(span, own)
    for (const child of children.get(span.id) ?? []) { place(child, depth + 1, moved, own) }
  }
  // Spans that name each other as parents have no root, and are listed all the same.
  for (const span of [...children.get(undefined) ?? [], ...byTime]) { place(span, 0, 0) }
  const all = [...placed.values()]
  const start = Math.min(...all.map(span => span.start))
  return { start, ms: Math.max(...all.map(span => span.start + span.ms)) - start, spans: all.map(span => ({ ...span, offset: span.start - start })) }
}
