import { MAX_NAME, writeTraceparent } from '../../protocols/trace.ts'
import type { Exported } from './open-telemetry.ts'
import type { OpenSpan, SpanRecord, TraceContext } from '../../protocols/trace.ts'

export interface SpanOwner {
  now(): number
  ended(span: Span): void
}

/** A copy that shares nothing: a slice would keep alive the whole text that it was cut from. */
export function detached (text: string): string {
  return Buffer.from(text).toString()
}

/** One piece of a trace, from its start until its ring lets it go. */
export class Span implements OpenSpan {
  traceId: string
  readonly id: string
  readonly sampled: boolean
  readonly tracestate?: string
  /** Whether it is in the ring whatever its outcome. */
  isKept = false
  exported?: Exported = undefined
  ms?: number = undefined
  error: SpanRecord['error'] = undefined
  peer: SpanRecord['peer'] = undefined
  path: SpanRecord['path'] = undefined
  rule?: string = undefined
  waited?: number = undefined
  retries: SpanRecord['retries'] = undefined
  task?: string = undefined
  attempt?: number = undefined

  constructor (private readonly owner: SpanOwner, readonly kind: SpanRecord['kind'], public name: string, context: TraceContext, readonly parent: string | undefined, readonly startedAt: number) {
    this.traceId = context.traceId
    this.id = context.id
    this.sampled = context.sampled
    this.tracestate = context.tracestate
  }

  get traceparent (): string {
    return writeTraceparent(this)
  }

  within<Result> (work: () => Result): Result {
    return this.exported === undefined ? work() : this.exported.within(work)
  }

  elapsed (): number {
    return this.ms ?? this.owner.now() - this.startedAt
  }

  end (error?: SpanRecord['error']): void {
    if (this.ms !== undefined) { return }
    this.ms = this.elapsed()
    this.error = error
    this.owner.ended(this)
  }

  record (now: number): SpanRecord {
    const { traceId, id, parent, kind, name, ms, error, peer, path, rule, waited, retries, task, attempt } = this
    const age = now - this.startedAt
    return { traceId, id, parent, kind, name: name.slice(0, MAX_NAME), age, ms: ms ?? age, running: ms === undefined || undefined, error, peer, path, rule: rule?.slice(0, MAX_NAME), waited, retries, task, attempt }
  }
}
