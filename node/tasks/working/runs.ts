import { SECOND } from '../../../protocols/limits.ts'
import { fitting } from '../batches.ts'
import { failing, noted } from '../history.ts'
import { retryWait } from '../waits.ts'
import { READY, RUNNING, finish, record, reject } from './inbox.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Reliability } from '../../../protocols/task.ts'
import type { Due } from '../store/ledger.ts'
import type { Received } from '../store/records.ts'
import type { Sql, UserStatement } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

const LEASE = 30 * SECOND
export const MAX_TRIES = 5
/** In one pass. A stopping agent makes two. */
const HANDED_BACK = 10_000

/** One attempt's right to record what becomes of a task. */
export interface Fence {
  id: string
  attempt: number
}

export type News = [type: 'progress' | 'item' | 'handoff', value: Uint8Array]

export type Verdict =
  { type: 'succeeded', value?: Uint8Array, writes: UserStatement[] } |
  /** `refused` means that the handler did not start. `lost` means that it was cut off, or given up on. */
  { type: 'failed' | 'refused' | 'lost', failure: Failure, retryable: boolean, jitter: number }

export interface Terms {
  holder: string
  reliability: Reliability
}

export function * claim (tx: Tx, queue: string, room: { tasks: number, bytes: number }, { holder, reliability }: Terms): Sql<Due<{ task: Received, parcel: Uint8Array }>> {
  const due = yield * tx.inbox.due(queue, room.tasks)
  const tasks = fitting(due.tasks, room.bytes)
  const parcels = yield * tx.inbox.pages.parcelsOf(tasks)
  for (const task of tasks) {
    Object.assign(task, { queue: RUNNING, due: tx.now + LEASE, holder, reliability, attempt: task.attempt + 1 })
    record(tx, task, noted('processing', tx.now, task.attempt))
  }
  return { tasks: tasks.map(task => ({ task, parcel: parcels.get(task.id) as Uint8Array })), next: tasks.length < due.tasks.length ? tx.now : due.next }
}

/** The task, unless it was cancelled or has passed to a later attempt. */
function * held (tx: Tx, { id, attempt }: Fence): Sql<Received | undefined> {
  const task = yield * tx.inbox.get(id)
  return task?.queue === RUNNING && task.attempt === attempt ? task : undefined
}

/** Records an attempt's news and renews its lease. Returns the task if the attempt still holds it. */
export function * report (tx: Tx, fence: Fence, news: News[]): Sql<Received | undefined> {
  const task = yield * held(tx, fence)
  if (task === undefined) { return undefined }
  for (const [type, value] of news) { record(tx, task, [type, tx.now, value]) }
  tx.inbox.put(Object.assign(task, { due: tx.now + LEASE }))
  return task
}

export function * conclude (tx: Tx, task: Received, verdict: Verdict): Sql {
  if (verdict.type === 'succeeded') {
    for (const write of verdict.writes) { yield write }
    return yield * finish(tx, task, ['succeeded', tx.now, verdict.value], { keepsKey: true })
  }
  const { type, failure, retryable, jitter } = verdict
  const { reliability } = task
  const hasOneTry = reliability === 'once' || reliability === 'best-effort'
  if (type !== 'refused') { task.tries++ }
  const goesOn = type === 'refused' ? retryable : reliability === 'critical' || (retryable && !hasOneTry && task.tries < MAX_TRIES)
  if (goesOn) {
    if (type !== 'refused' && task.tries === MAX_TRIES) { tx.stuck.push(task) }
    record(tx, task, failing('retrying', tx.now, failure))
    const soonest = type === 'refused' ? Number(failure.details?.retryAfter ?? 0) : 0
    Object.assign(task, { queue: task.ready, due: tx.now + soonest + Math.floor(jitter * retryWait(type === 'refused' ? task.attempt : task.tries)) })
  } else if (hasOneTry || (!retryable && type !== 'lost')) {
    yield * finish(tx, task, failing('failed', tx.now, failure), { keepsKey: type !== 'refused' })
  } else {
    yield * reject(tx, task, 'dead', failure)
  }
}

/** An attempt whose agent died, or stalled past its lease. It counts as a try, so that a task that kills its provider ends. */
export function * reap (tx: Tx, task: Received): Sql {
  const failure: Failure = { code: 'OUTCOME_UNKNOWN', message: `the provider of "${task.capability}" died or stalled during attempt ${task.attempt}.` }
  yield * conclude(tx, task, { type: 'lost', failure, retryable: true, jitter: 0 })
}

/**
 * Gives unstarted tasks back to their senders. One with a key stays where its key is. A line goes back from its
 * end, as far as the first task that must stay.
 */
export function * handBack (tx: Tx, why: Failure, keeps: (capability: string) => boolean): Sql {
  const mayGo = (task: Received): boolean => task.attempt === 0 && task.key === undefined && !keeps(task.capability)
  const stuck = new Set<string | undefined>()
  const going: Received[] = []
  for (const task of yield * tx.inbox.where('line IS NOT NULL ORDER BY line DESC, seq DESC LIMIT ?', HANDED_BACK)) {
    if (mayGo(task) && !stuck.has(task.line)) { going.push(task) } else { stuck.add(task.line) }
  }
  for (const queue of yield * tx.inbox.queues(READY)) {
    const [first] = yield * tx.inbox.where('queue = ? LIMIT 1', queue)
    if (keeps(first.capability)) { continue }
    going.push(...(yield * tx.inbox.where('queue = ? AND line IS NULL AND claim IS NULL LIMIT ?', queue, HANDED_BACK)).filter(mayGo))
  }
  for (const task of going) { yield * reject(tx, task, 'returned', why) }
}
