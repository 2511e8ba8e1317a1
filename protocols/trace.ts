import { z } from 'zod'
import { service } from './call/service.ts'
import { isErrorCode } from './reach-error.ts'
import type { ErrorCode } from './reach-error.ts'

/** The most spans in one reply. */
export const MAX_SPANS = 1000
/** The most spans that a stopping agent leaves with its hub. */
export const MAX_LEFT = 256
export const MAX_TRIES = 16
export const MAX_NAME = 512
export const MAX_MESSAGE = 400
/** As much of a `tracestate` as W3C Trace Context asks to pass on. */
export const MAX_TRACESTATE = 512
const MAX_STATE_ENTRIES = 32

const TRACEPARENT_LENGTH = 55
/** A later version may add fields. */
const TRACEPARENT = /^(?:00(?=.{53}$)|(?!00|ff)[\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/

const STATE_ENTRY = /^[a-z\d][\w*/@-]{0,255}=[ -<>-~]{1,256}$/

/** A place in a trace, as W3C Trace Context's headers. */
export interface TraceHeaders {
  readonly traceparent: string
  readonly tracestate?: string
}

export interface TraceContext {
  traceId: string
  id: string
  sampled: boolean
  /** Other tracers' own data, which is only passed on. */
  tracestate?: string
}

/** Its well-formed entries, from the first, as far as they fit. */
export function readTracestate (text: string | undefined): string | undefined {
  if (text === undefined) { return undefined }
  const entries = text.split(',', MAX_STATE_ENTRIES).map(entry => entry.trim()).filter(entry => STATE_ENTRY.test(entry))
  while (entries.join().length > MAX_TRACESTATE) { entries.pop() }
  return entries.join() || undefined
}

/** Undefined if it is malformed, for which W3C Trace Context says to start a new trace. */
export function readTraceparent (text: string | undefined, tracestate?: string): TraceContext | undefined {
  const fields = text === undefined ? null : TRACEPARENT.exec(text.trim())
  return fields === null ? undefined : { traceId: fields[1], id: fields[2], sampled: (parseInt(fields[3], 16) & 1) === 1, tracestate: readTracestate(tracestate) }
}

export function writeTraceparent ({ traceId, id, sampled }: TraceContext): string {
  return `00-${traceId}-${id}-${sampled ? '01' : '00'}`
}

/** With no key for a state that is absent, so that it can be sent as it is. */
export function headersOf ({ traceparent, tracestate }: TraceHeaders): { traceparent: string, tracestate?: string } {
  return tracestate === undefined ? { traceparent } : { traceparent, tracestate }
}

/** What travels is a traceparent, or a trace id alone. */
export function traceIdOf (carried: string): string {
  return carried.length === TRACEPARENT_LENGTH ? carried.slice(3, 35) : carried
}

/** What a trace id alone stands for. A call that is not sampled then costs no span id, and both ends still agree on one if it fails. */
export function impliedRoot (traceId: string): TraceContext {
  return { traceId, id: traceId.slice(16, 32), sampled: false }
}

const short = z.string().max(256)
const code = z.string().max(64).transform((given): ErrorCode => isErrorCode(given) ? given : 'HANDLER_FAILED')
const peer = z.object({ id: short, name: short })

const SPAN_KINDS = ['call', 'run', 'ask', 'fanout', 'submit', 'attempt', 'publish', 'message', 'workflow', 'step'] as const

const spanRecord = z.object({
  traceId: short,
  id: short,
  parent: short.optional(),
  /** A `call` is the caller's side, and a `run` the provider's. A task's are `submit` and `attempt`, and a topic's `publish` and `message`. */
  kind: z.enum(SPAN_KINDS),
  /** The capability, topic, workflow or step. */
  name: z.string().max(MAX_NAME),
  /** How many milliseconds ago it began, so that clocks need not agree. */
  age: z.number(),
  /** So far, if it is `running`. */
  ms: z.number(),
  running: z.boolean().optional(),
  /** The message is masked, and is only on the span where the error began. */
  error: z.object({ code, message: z.string().max(MAX_MESSAGE).optional() }).optional(),
  /** The provider of a call, the caller of a run, or the publisher of a message. */
  peer: peer.optional(),
  path: z.enum(['direct', 'relay']).optional(),
  /** The policy rule that decided. */
  rule: z.string().max(MAX_NAME).optional(),
  /** The milliseconds before a call's last try was sent, or that a run was queued. */
  waited: z.number().optional(),
  /** The tries that failed before the last. */
  retries: z.array(z.object({ provider: peer, code })).max(MAX_TRIES).optional(),
  task: short.optional(),
  attempt: z.number().optional()
})

export type SpanRecord = z.output<typeof spanRecord>

/** A caller that gives up shows no fault. */
export function isFailure (error: SpanRecord['error']): boolean {
  return error !== undefined && error.code !== 'CANCELLED'
}

/** What a call or a run in progress knows of its span. */
export interface OpenSpan extends Omit<SpanRecord, 'age' | 'ms' | 'running' | 'error'>, TraceContext {
  readonly traceparent: string
  /** Runs `work` with this as OpenTelemetry's active span, if an SDK is registered. */
  within<Result>(work: () => Result): Result
  elapsed(): number
  end(error?: SpanRecord['error']): void
}

const spanQuery = z.object({
  /** A trace id, or the start of one. Without it, the reply has the longest fitting span of each trace. */
  trace: short.optional(),
  name: z.string().max(MAX_NAME).optional(),
  failed: z.boolean().optional(),
  slowest: z.boolean().optional(),
  limit: z.number().int().positive().max(MAX_SPANS)
})

export type SpanQuery = z.output<typeof spanQuery>

/** A hub answers with the spans that stopped agents left, each with its `agent`. */
export const SPANS = service('$trace.spans', spanQuery.extend({ agent: short.optional(), tenant: short.optional() }), z.array(spanRecord.extend({ agent: peer.extend({ tenant: short }).optional() })).max(MAX_SPANS))

export const LEAVE_SPANS = service('$trace.leave', z.array(spanRecord).max(MAX_LEFT), z.null())
