import type { Priority } from '../../protocols/channel/priority.ts'
import type { IntentRoute, Match, MatchOptions, VerdictOptions } from '../intent/interface.ts'
import type { ProvideOptions } from '../providing/interface.ts'
import type { FanoutOutcome, Measures, ProviderRef } from '../routing/interface.ts'
import type { CapabilityMap, InputThen, Name, Received } from '../schema-types.ts'
import type { Hop, SessionRef } from '../sessions/interface.ts'
import type { SubmitOptions, Task } from '../tasks/interface.ts'

export interface FindOptions {
  /** A provider's name or peer id. */
  to?: string
  /** Default: this agent's own. */
  tenant?: string
  /** Attributes that a provider must have, or a CEL expression over its attributes and metrics. */
  where?: Record<string, unknown> | string
  /** A semver range that the provider's version must be in. */
  version?: string
}

export interface ExplainOptions extends FindOptions {
  session?: string | SessionRef
}

export interface TraceOptions {
  /** A W3C `traceparent`, whose trace this joins. A malformed one is ignored, as that standard asks. Default: the handler's span, or OpenTelemetry's active one. */
  traceparent?: string
  /** The `tracestate` that came with it. */
  tracestate?: string
  /** Told its trace id, before anything is sent. */
  onTrace?(traceId: string): void
}

export interface CallOptions extends FindOptions, TraceOptions {
  /** In milliseconds. Default: the capability's, else 5 minutes; none for a stream. */
  timeout?: number
  signal?: AbortSignal
  /** Calls that share one go to one provider. Handlers share its state, as `ctx.session`, and their calls inherit it. */
  session?: string | SessionRef
  /** Default: `normal`. */
  priority?: Priority
  /** Given to the handler. Up to 16 KiB. */
  metadata?: Record<string, unknown>
  onProgress?(value: unknown): void
  /** Told of each provider that the call is sent to. The last is the one that answered. */
  onProvider?(provider: ProviderRef): void
  /** Told each time that the call is handed off, of all who have had it. The last is the one that has it now. */
  onHandoff?(chain: Hop[]): void
}

/** `timeout` is for each provider. */
export interface FanoutOptions extends Omit<CallOptions, 'onProvider' | 'onHandoff'> {
  /** How many providers are called at once. Default: 64. */
  concurrency?: number
  /** Stop after this many successes, and cancel the rest. Default: no limit. */
  first?: number
}

/** `timeout` covers the match and the call. */
export interface AskOptions extends CallOptions, VerdictOptions {
  /** Told where the intent goes, before the call. */
  onRoute?(route: IntentRoute): void
}

export interface ProviderInfo extends Pick<ProvideOptions<object, object>, 'description' | 'examples' | 'input' | 'output' | 'streams' | 'version' | 'idempotent' | 'timeout' | 'concurrency' | 'reliability' | 'keys'>, Measures {
  id: string
  name: string
  tenant: string
  attributes: Record<string, unknown>
}

export interface Calling<Map = CapabilityMap> {
  /** Resolves to the handler's result; for a generator, to its items as an array. */
  call<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], CallOptions>): Promise<Received<Map[N], 'output'>>
  /** What the handler yields. A plain handler yields once. Leaving the loop cancels it. */
  stream<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], CallOptions>): AsyncIterableIterator<Received<Map[N], 'output'>>
  /** Fire and forget. The promise, which is safe to ignore, says whether a provider accepted it. */
  notify<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], CallOptions>): Promise<void>
  /** Calls every provider, and yields each outcome as it arrives. Leaving the loop cancels the rest. */
  fanout<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], FanoutOptions>): AsyncIterableIterator<FanoutOutcome<Received<Map[N], 'output'>>>
  /** The capabilities that a tag or a sentence may mean: up to ten, best first, low confidences included. */
  match(text: string, options?: MatchOptions): Promise<Match[]>
  /** Calls the best match, if its confidence is 0.7 or more. */
  ask<Output = unknown>(text: string, input?: unknown, options?: AskOptions): Promise<Output>
  /** A durable task. Resolves once it is on this agent's disk. */
  submit<N extends Name<Map>>(capability: N, ...rest: InputThen<Map[N], SubmitOptions>): Promise<Task<Received<Map[N], 'output'>>>
  /** The providers that this agent may call now. */
  find(capability: Name<Map>, options?: FindOptions): Promise<ProviderInfo[]>
}
