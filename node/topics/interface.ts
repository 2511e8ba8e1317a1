import type { ReachError } from '../../protocols/reach-error.ts'
import type { CallerInfo, TraceOptions } from '../interface.ts'

export interface MessageInfo {
  topic: string
  /** The publisher: proven, not claimed. */
  from: CallerInfo
  /** Set unless a busy publisher passed it over. Pass `traceparent` and `tracestate` to the calls that follow from it. */
  traceId?: string
  traceparent?: string
  tracestate?: string
  /** That of the handler that published it. */
  session?: string
}

/** If it returns a promise, the next message waits for that. */
export type TopicListener<Data = unknown> = (data: Data, info: MessageInfo) => unknown

export interface Missed {
  pattern: string
  /** `slow`: the listener fell further behind than its buffer. `lost`: the publisher could not repair a gap. */
  reason: 'slow' | 'lost'
  /** Undefined if the publisher no longer knows how many, if any. */
  count: number | undefined
  from: CallerInfo
}

export interface SubscribeOptions {
  /** How many messages may wait for the listener before the oldest are dropped. Default: 65,536. */
  buffer?: number
  /** Default: a `warning` event. */
  onMissed?(missed: Missed): void
  /** Called with `DENIED` if the policy takes the subscription away. There is a `warning` event too. */
  onEnd?(why: ReachError): void
}

export interface Subscription {
  /** The listener is not called again from the moment of this call. */
  unsubscribe(): Promise<void>
}

export interface BroadcastOptions extends TraceOptions {
  /** Counts the tenant's other agents as missing too, if they do not subscribe. */
  all?: boolean
  /** `control` goes straight to each subscriber, ahead of other traffic. Default: `normal`. */
  priority?: 'control' | 'normal'
  /** How many milliseconds to wait for confirmations. Default: 5 s, and 1 s more for each MiB. */
  timeout?: number
  /** Ends the wait. The message is not taken back. */
  signal?: AbortSignal
}

/** Names, in alphabetical order, one for each agent. */
export interface BroadcastResult {
  confirmed: string[]
  missing: string[]
}

export interface Topical {
  /** Resolves once the message is on its way and there is room for more. The promise is safe to ignore. */
  publish(topic: string, data?: unknown, options?: TraceOptions): Promise<void>
  /** `*` in the pattern matches one level, and `>` the rest. Resolves once messages will arrive. */
  subscribe<Data = unknown>(pattern: string, listener: TopicListener<Data>, options?: SubscribeOptions): Promise<Subscription>
  /** Publishes, and waits for each subscriber to confirm. */
  broadcast(topic: string, data?: unknown, options?: BroadcastOptions): Promise<BroadcastResult>
}
