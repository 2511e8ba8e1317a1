import { encodeFailure, failureFromWire, toReachError } from '../../protocols/failure.ts'
import { DAY } from '../../protocols/limits.ts'
import { TASK_LIFE } from '../../protocols/task.ts'
import { decode, pack } from '../../protocols/value/codec.ts'
import type { TaskEvent, TaskState } from './interface.ts'
import type { TaskRecord } from './store/records.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { ReachError } from '../../protocols/reach-error.ts'
import type { Entry } from '../../protocols/task.ts'

type Type = TaskEvent['type']

/** The state machine, for sender and provider alike: the state after each event. The others leave it as it was. */
const STATE_AFTER = new Map<string, TaskState>(Object.entries({
  pending: 'pending',
  routed: 'routed',
  delivered: 'delivered',
  processing: 'processing',
  retrying: 'delivered',
  returned: 'pending',
  succeeded: 'succeeded',
  failed: 'failed',
  cancelled: 'cancelled',
  dead: 'dead'
} satisfies Partial<Record<Type, TaskState>>))

const CARRIES_ERROR = new Set<string>(['retrying', 'returned', 'failed', 'cancelled', 'dead'] satisfies Type[])
const FIELDS = new Map(Object.entries({ routed: 'provider', processing: 'attempt', progress: 'value', item: 'value', handoff: 'chain', succeeded: 'value' }))

/** The queues of tasks that need no more work. They are due when they are to be pruned. */
export const ENDED = 'ended'
export const DEAD = 'dead'
const DEAD_LIFE = 30 * DAY

export function stateAfter (state: TaskState, [type]: Entry): TaskState {
  return STATE_AFTER.get(type) ?? state
}

/** The only way in which a task's state changes. */
export function append (task: TaskRecord, entry: Entry): void {
  const [type, , body] = entry
  task.tail.push(entry)
  task.count++
  task.state = stateAfter(task.state, entry)
  if (type === 'succeeded' || type === 'pending') { task.error = undefined }
  if (CARRIES_ERROR.has(type)) {
    const { code, message } = readError(body)
    task.error = { code, message: message.slice(0, 500) }
  }
}

/** Takes a task that needs no more work out of its queue and its line. */
export function shelve (task: TaskRecord, now: number): void {
  const isDead = task.state === 'dead'
  task.queue = isDead ? DEAD : ENDED
  task.due = now + (isDead ? DEAD_LIFE : TASK_LIFE)
  task.seq = undefined
}

/** An event with a value of our own making. */
export function noted (type: Type, at: number, value?: unknown): Entry {
  return [type, at, value === undefined ? undefined : pack(value)]
}

export function failing (type: Type, at: number, failure: Failure): Entry {
  return [type, at, encodeFailure(failure)]
}

export function readError (body: Uint8Array | undefined): ReachError {
  try {
    return toReachError(failureFromWire(body === undefined ? undefined : decode(body), 'HANDLER_FAILED'))
  } catch (cause) {
    return toReachError({ code: 'HANDLER_FAILED', message: 'the provider reported an error that cannot be read.', cause })
  }
}

/** As users see it. */
export function toEvent ([type, at, body]: Entry, index: number, state: TaskState): TaskEvent {
  const field = FIELDS.get(type)
  const detail = field === undefined ? {} : { [field]: body && decode(body) }
  return { index, type, state, at, ...CARRIES_ERROR.has(type) ? { error: readError(body) } : detail } as TaskEvent
}
