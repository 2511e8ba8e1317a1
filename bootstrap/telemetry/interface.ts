import type { SpanRecord } from '../../protocols/trace.ts'

export interface AgentRef {
  id: string
  name: string
  tenant: string
}

export interface TrafficQuery {
  tenant?: string
  /** A name or a peer id: asks only that agent, and so shows only its flows. */
  agent?: string
  /** How many of the busiest flows to give. Default: 2,000. At most 10,000. */
  limit?: number
}

/** Of the last minute. A call that was tried twice counts twice. */
export interface TrafficFigures {
  calls: number
  /** Those that failed or were refused. A caller that gives up makes no error. */
  errors: number
  /** Those of the errors that got no answer: `UNREACHABLE`, `OUTCOME_UNKNOWN` and `TIMEOUT`. */
  lost: number
  /** Calls a second. */
  rate: number
  meanMs: number
}

/** One agent's calls and tasks to one capability of another. */
export interface Flow extends TrafficFigures {
  from: AgentRef
  to: AgentRef
  capability: string
  /** Undefined if they have no connection now. */
  path?: 'direct' | 'relay'
}

export interface TrafficSide extends TrafficFigures {
  /** How many calls fell in each of `Traffic.buckets`, and then how many were slower. */
  latency: number[]
  /** In milliseconds, estimated from the buckets. Undefined with no calls. */
  p50?: number
  p95?: number
  p99?: number
}

export interface AgentTraffic extends AgentRef {
  /** The calls to it. `lost` is as its callers saw it, and `calls` and `errors` include those that never arrived. */
  served: TrafficSide
  /** The calls that it made. */
  called: TrafficSide
  /** Now: its handlers that run, the calls that wait for one, and its own calls that have not settled. */
  running: number
  queued: number
  open: number
}

export interface Traffic {
  /** The upper bounds of the latency buckets, in milliseconds. */
  buckets: number[]
  /** Busiest first. An end may be an agent that has since stopped, and so is not among `agents`. */
  flows: Flow[]
  /** Those that answered, by tenant and name. */
  agents: AgentTraffic[]
  /** Whether quieter flows were left out. */
  isPartial: boolean
  /** Those that were asked, and did not answer. */
  silent: AgentRef[]
}

export interface TraceQuery {
  /** Traces with a span of this capability, topic, workflow or step. */
  capability?: string
  /** Traces that passed through this agent: a name or a peer id. */
  agent?: string
  tenant?: string
  /** Only traces with a span that failed. */
  failed?: boolean
  /** Slowest first. Default: newest first. */
  slowest?: boolean
  /** Default: 50. At most 500. */
  limit?: number
}

export interface TraceSpan extends Omit<SpanRecord, 'age'> {
  /** The agent that recorded it. */
  agent: AgentRef
  /** Milliseconds since 1970, on the hub's clock. */
  start: number
}

export interface TraceList {
  /** For each trace, the longest of its spans that fit the query. Its `traceId` names the trace. */
  traces: TraceSpan[]
  silent: AgentRef[]
}

export interface Trace {
  id: string
  /** Milliseconds since 1970, on the hub's clock. */
  start: number
  ms: number
  /** In the order of a waterfall: each after its parent, and siblings by time. `offset` is the milliseconds since the trace's start. */
  spans: Array<TraceSpan & { depth: number, offset: number }>
  /** Whether it has more than the 1,000 spans that are given. */
  isPartial: boolean
  silent: AgentRef[]
}

/** A hub keeps none of this. It asks the agents that are online, each time. */
export interface HubTelemetry {
  /** Who has called whom in the last minute, and how each agent is doing. */
  traffic(query?: TrafficQuery): Promise<Traffic>
  traces(query?: TraceQuery): Promise<TraceList>
  /** `id` is a trace id, the first 8 or more of its digits, or a `traceparent`. */
  trace(id: string): Promise<Trace>
}
