import { toFailure, toReachError } from '../../protocols/failure.ts'
import { decode } from '../../protocols/value/codec.ts'
import { readError } from './history.ts'
import type { Ledger } from './store/ledger.ts'
import type { TaskRecord } from './store/records.ts'
import type { Sql } from './store/sql.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { ReachError } from '../../protocols/reach-error.ts'
import type { Entry } from '../../protocols/task.ts'

export interface TaskOutcome {
  value?: unknown
  error?: ReachError
}

/** A generator's `succeeded` holds no value: its result is the items before it. */
function isWhole ([type, , body]: Entry): boolean {
  return type !== 'succeeded' || body !== undefined
}

/** The event that ended a task, after the items that are its result, if it has any. */
export function * endingOf<Task extends TaskRecord> (ledger: Ledger<Task>, task: Task): Sql<Entry[]> {
  const last = yield * ledger.pages.entries(task, task.count - 1)
  if (isWhole(last[0])) { return last }
  const all = yield * ledger.pages.allEntries(task, 0)
  return [...all.slice(all.findLastIndex(([type]) => type === 'processing') + 1).filter(([type]) => type === 'item'), ...last]
}

function read (task: TaskRecord, ending: Entry[]): TaskOutcome {
  const [type, , body] = ending[ending.length - 1]
  let error: ReachError
  try {
    if (type === 'succeeded') { return { value: body === undefined ? ending.slice(0, -1).map(([, , item]) => item && decode(item)) : decode(body) } }
    error = readError(body)
  } catch (err) {
    error = toReachError(toFailure(err, 'INVALID_OUTPUT'))
  }
  Object.assign(error.details, { task: task.id, state: task.state, capability: task.capability, traceId: task.traceId })
  return { error }
}

/** The outcome of an ended task, if the record itself holds it, as most do. */
export function outcomeAtHand (task: TaskRecord): TaskOutcome | undefined {
  const last = task.tail.at(-1)
  return last !== undefined && isWhole(last) ? read(task, [last]) : undefined
}

export function * outcomeOf<Task extends TaskRecord> (ledger: Ledger<Task>, task: Task): Sql<TaskOutcome> {
  return read(task, yield * endingOf(ledger, task))
}

export function keyReused (capability: string): Failure {
  return { code: 'INVALID_INPUT', message: `this key was already used for "${capability}", with different input. A key names one piece of work: use a new key, or the same input.`, details: { reason: 'key reused' } }
}
