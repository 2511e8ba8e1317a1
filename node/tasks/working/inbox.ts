import { HOUR } from '../../../protocols/limits.ts'
import { TASK_LIFE, hasEnded } from '../../../protocols/task.ts'
import { decode } from '../../../protocols/value/codec.ts'
import { digest } from '../digest.ts'
import { append, failing, noted, shelve } from '../history.ts'
import { endingOf, keyReused } from '../outcome.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Entry } from '../../../protocols/task.ts'
import type { Received } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

/** The prefix of the queues of tasks that are ready to run, or will be when they are due. */
export const READY = 'ready/'
/** Tasks that are running. They are due when their leases end. */
export const RUNNING = 'running'
/** Tasks that wait for the one ahead of them in their line. */
export const IN_LINE = 'line'
/** The prefix of the queues of tasks that wait for the outcome of the one that holds their key. */
export const FOLLOWING = 'following/'

/** News that is not the last waits a moment, so that a quick task needs one report. */
export const REPORT_DELAY = 20

export function isOpen ({ state }: Received): boolean {
  return state === 'delivered' || state === 'processing'
}

/** Adds an event, and has the sender told. */
export function record (tx: Tx, task: Received, entry: Entry): void {
  append(task, entry)
  tx.inbox.put(task)
  if (task.byMail === true && (entry[0] === 'progress' || entry[0] === 'item')) { return }
  // A time that is not whole marks a report that is on its way: see `Reporter`.
  task.tell = Math.floor(Math.min(task.tell ?? Infinity, tx.now + (isOpen(task) ? REPORT_DELAY : 0)))
}

/** Takes a task in, or in again: behind the others of its line, and behind the holder of its key. */
export function * admit (tx: Tx, task: Received): Sql {
  task.tries = 0
  // A failed task keeps its key, and on a retry would wait behind itself.
  task.claim = undefined
  record(tx, task, noted('delivered', tx.now))
  if (task.line !== undefined) { yield * tx.inbox.joinLine(task) }
  yield * enqueue(tx, task)
}

/**
 * Ends a task here, with its last event. A key stays with a result or a handler's failure. Otherwise no
 * transaction was committed, and the key passes to the next task that has it.
 */
export function * finish (tx: Tx, task: Received, last: Entry, { keepsKey = false } = {}): Sql {
  const { line, seq } = task
  record(tx, task, last)
  shelve(task, tx.now)
  if (!keepsKey) { task.claim = undefined }
  if (task.followed === true) {
    task.followed = undefined
    for (const follower of yield * tx.inbox.where('queue = ? ORDER BY due, id', FOLLOWING + task.id)) { yield * enqueue(tx, follower) }
  }
  const head = seq === undefined ? undefined : yield * tx.inbox.after({ line })
  if (head?.queue === IN_LINE) { tx.inbox.put(Object.assign(head, { queue: head.ready, due: tx.now })) }
}

export function * reject (tx: Tx, task: Received, type: 'returned' | 'failed' | 'cancelled' | 'dead', why: Failure): Sql {
  yield * finish(tx, task, failing(type, tx.now, why))
}

export function keyOf (tenant: string, capability: string, key: string, input: Uint8Array): Received['key'] {
  return { claim: digest(tenant, capability, key), input: digest(decode(input)) }
}

/** Whether a task that the store does not know may have been here, and been pruned. Clocks may differ by an hour. */
export function mayBeForgotten (since: number, now: number): boolean {
  return now - since > TASK_LIFE - HOUR
}

/** The store has one writer at a time, so looking for a key and claiming it is one step. */
function * enqueue (tx: Tx, task: Received): Sql {
  const { key } = task
  const [holder] = key === undefined ? [] : yield * tx.inbox.where('claim = ?', key.claim)
  if (holder === undefined || (hasEnded(holder.state) && holder.due <= tx.now)) {
    if (holder !== undefined) { tx.inbox.put(Object.assign(holder, { claim: undefined })) }
    const isBehind = task.line !== undefined && (yield * tx.inbox.before(task)) !== undefined
    if (key !== undefined) { task.claim = key.claim }
    tx.inbox.put(Object.assign(task, { queue: isBehind ? IN_LINE : task.ready, due: tx.now }))
  } else if (holder.key?.input !== key?.input) {
    yield * reject(tx, task, 'failed', keyReused(task.capability))
  } else if (hasEnded(holder.state)) {
    const ending = (yield * endingOf(tx.inbox, holder)).map(([type, , body]): Entry => [type, tx.now, body])
    const last = ending.pop() as Entry
    // This marks where the items of the result begin.
    if (last[2] === undefined) { record(tx, task, noted('processing', tx.now, holder.attempt)) }
    for (const item of ending) { record(tx, task, item) }
    yield * finish(tx, task, last)
  } else {
    tx.inbox.put(Object.assign(holder, { followed: true }))
    tx.inbox.put(Object.assign(task, { queue: FOLLOWING + holder.id, due: tx.now }))
  }
}
