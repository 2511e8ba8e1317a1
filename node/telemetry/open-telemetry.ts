import { isFailure, readTracestate } from '../../protocols/trace.ts'
import { lazy } from '../lazy.ts'
import type { SpanRecord, TraceContext } from '../../protocols/trace.ts'
import type { Attributes, SpanContext } from '@opentelemetry/api'

const REGISTRY = Symbol.for('opentelemetry.js.api.1')

const KINDS = {
  call: 'CLIENT', run: 'SERVER', submit: 'PRODUCER', attempt: 'CONSUMER', publish: 'PRODUCER', message: 'CONSUMER', ask: 'INTERNAL', fanout: 'INTERNAL', workflow: 'INTERNAL', step: 'INTERNAL'
} as const

/** One of our spans, as the user's SDK has it. */
export interface Exported {
  context: TraceContext
  within<Result>(work: () => Result): Result
  end(span: SpanRecord): void
}

/** The API keeps the registered SDK under this key, for all its copies to find. Looking there spares other agents from loading it. */
export function hasSdk (): boolean {
  return (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace !== undefined
}

function contextOf ({ traceId, spanId, traceFlags, traceState }: SpanContext): TraceContext {
  return { traceId, id: spanId, sampled: (traceFlags & 1) === 1, tracestate: readTracestate(traceState?.serialize()) }
}

function attributesOf ({ kind, name, error, peer, path, rule, waited, retries, task, attempt }: SpanRecord): Attributes {
  const system = kind === 'call' || kind === 'run' ? { 'rpc.system': 'agent-reach', 'rpc.method': name } : {}
  const own = { kind, name, 'peer.id': peer?.id, 'peer.name': peer?.name, path, rule, waited_ms: waited, retries: retries?.length, task, attempt }
  return { ...system, 'error.type': error?.code, ...Object.fromEntries(Object.entries(own).map(([key, value]) => [`reach.${key}`, value])) }
}

/** Makes spans with the user's SDK, which then chooses their ids and whether it exports them. */
export class OpenTelemetry {
  private readonly api = lazy('@opentelemetry/api')

  constructor (private readonly agent: string) {}

  get active (): TraceContext | undefined {
    const active = this.api.trace.getActiveSpan()?.spanContext()
    return active !== undefined && this.api.isSpanContextValid(active) ? contextOf(active) : undefined
  }

  /** Undefined if the SDK is switched off. */
  start (kind: SpanRecord['kind'], name: string, parent: TraceContext | undefined): Exported | undefined {
    const { trace, context, ROOT_CONTEXT, SpanKind, SpanStatusCode, createTraceState, isSpanContextValid } = this.api
    const isLocal = parent !== undefined && this.active?.id === parent.id
    const traceState = parent?.tracestate === undefined ? undefined : createTraceState(parent.tracestate)
    // What is active as a call arrives is left over from whatever opened its socket.
    const remote = parent === undefined ? ROOT_CONTEXT : trace.setSpanContext(ROOT_CONTEXT, { traceId: parent.traceId, spanId: parent.id, traceFlags: Number(parent.sampled), traceState, isRemote: true })
    const around = isLocal ? context.active() : remote
    const span = trace.getTracer('agent-reach').startSpan(`${kind} ${name}`, { kind: SpanKind[KINDS[kind]], attributes: { 'reach.agent': this.agent } }, around)
    if (!isSpanContextValid(span.spanContext()) || span.spanContext().spanId === parent?.id) { return undefined }
    return {
      context: contextOf(span.spanContext()),
      within: work => context.with(trace.setSpan(around, span), work),
      end (record) {
        span.updateName(`${kind} ${record.name}`).setAttributes(attributesOf(record))
        for (const { provider, code } of record.retries ?? []) { span.addEvent('retry', { 'reach.peer.name': provider.name, 'error.type': code }) }
        if (isFailure(record.error)) { span.setStatus({ code: SpanStatusCode.ERROR, message: record.error?.message ?? record.error?.code }) }
        span.end()
      }
    }
  }
}
