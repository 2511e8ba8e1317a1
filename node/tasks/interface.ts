import type { Hop } from '../../protocols/call/handoff.ts'
import type { ErrorCode, ReachError } from '../../protocols/reach-error.ts'
import type { Reliability, TaskState } from '../../protocols/task.ts'
import type { FindOptions, SessionRef, TraceOptions } from '../interface.ts'

export type { Reliability, TaskState }

export type TaskEvent = {
  /** Its place in the task's list, from 0. */
  index: number
  /** The task's state once this has happened. */
  state: TaskState
  /** Milliseconds since 1970, on the clock of the store that recorded it. */
  at: number
} & (
  { type: 'pending' | 'delivered' } |
  { type: 'routed', provider: { id: string, name: string } } |
  { type: 'processing', attempt: number } |
  /** Its provider has handed it on. The latest is the whole chain. */
  { type: 'handoff', chain: Hop[] } |
  /** `item` is what a generator yielded. A later `processing` starts the items afresh. */
  { type: 'progress' | 'item' | 'succeeded', value: unknown } |
  /** `returned` means that the provider gave it back unstarted. */
  { type: 'retrying' | 'returned' | 'failed' | 'cancelled' | 'dead', error: ReachError }
)

export interface SubmitOptions extends FindOptions, TraceOptions {
  /** A business idempotency key. For 3 days the same key gives the first result, from any sender of the tenant. */
  key?: string
  /** This sender's tasks with the same order key run one at a time, in the order submitted. */
  order?: string
  /** The sender's own name for the task. Submitting it again, while the task is kept, opens the first and stores nothing. */
  ref?: string
  /** HTTP's `Idempotency-Key`: a `ref` that refuses different input, and also a `key` if the capability's stores can hold one. */
  once?: string
  /** The sender's own tag, by which `tasks.list` finds the task. It never leaves the sender. */
  label?: string
  /** A capability that is sent the outcome, as a task whose input is a `TaskCallback`. */
  callback?: string | { capability: string, anchor?: unknown }
  session?: string | SessionRef
  metadata?: Record<string, unknown>
}

export interface TaskCallback {
  task: string
  capability: string
  /** As it was given to `submit`. */
  anchor: unknown
  state: 'succeeded' | 'failed' | 'cancelled' | 'dead'
  value?: unknown
  error?: ReturnType<ReachError['toJSON']>
}

export interface Task<Output = unknown> {
  readonly id: string
  readonly capability: string
  readonly label: string | undefined
  /** The latest that this agent knows of. */
  readonly state: TaskState
  /** The handler's result; for a generator, its items as an array. The signal ends the wait, not the task. */
  result(options?: { signal?: AbortSignal }): Promise<Output>
  /** Replays the events from number `from`, then follows them until the task ends. */
  events(options?: { from?: number, signal?: AbortSignal }): AsyncIterableIterator<TaskEvent>
  /** Resolves once the request is stored. A task that a provider has is `cancelled` when that says so, unless it ends first. */
  cancel(): Promise<void>
}

export type Row = Record<string, unknown>

/** SQL is in the store's own dialect: parameters are `?` in SQLite and `$1` in PostgreSQL. */
export interface Transaction {
  /** Holds a statement back, to be committed together with the handler's result. */
  run(sql: string, values?: readonly unknown[]): void
  /** Reads what is committed now. It sees none of the statements that are held back. */
  query<Found = Row>(sql: string, values?: readonly unknown[]): Promise<Found[]>
}

/** What an operator sees of a task. It holds no input or result. */
export interface TaskSummary {
  id: string
  /** `sent` in its sender's outbox, `received` in its provider's inbox. */
  side: 'sent' | 'received'
  capability: string
  state: TaskState
  /** The name of the agent at the other end, once there is one. */
  peer?: string
  label?: string
  traceId: string
  created: number
  /** What it is waiting for, in words. */
  waiting?: string
  /** The latest error, also of an attempt that will be repeated. */
  error?: { code: ErrorCode, message: string }
}

export interface TaskDetail extends TaskSummary {
  /** The last 200. */
  events: Array<Pick<TaskEvent, 'index' | 'type' | 'state' | 'at'> & { note?: string }>
}

export interface TaskQuery {
  side?: TaskSummary['side']
  /** `unfinished` is any state before the last. */
  state?: TaskState | 'unfinished'
  capability?: string
  /** Null finds the tasks that have none. */
  label?: string | null
  /** Default: 100. At most 1,000. */
  limit?: number
  /** An id: the list goes on from there. */
  before?: string
}

/** The tasks that an agent has sent and received. */
export interface TaskControl {
  /** Newest first. */
  list(query?: TaskQuery): Promise<TaskSummary[]>
  /** Undefined if this agent has no such task. */
  show(id: string): Promise<TaskDetail | undefined>
  /** Runs a dead, failed or cancelled task again. `move` takes an unfinished one from its provider, though it may have started there. */
  retry(id: string, options?: { move?: boolean }): Promise<TaskSummary>
  cancel(id: string): Promise<TaskSummary>
}
