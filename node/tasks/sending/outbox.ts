import { toFailure, toReachError } from '../../../protocols/failure.ts'
import { MAX_TASK_BYTES, hasEnded } from '../../../protocols/task.ts'
import { INPUT, decode, encode, pack } from '../../../protocols/value/codec.ts'
import { digest } from '../digest.ts'
import { append, failing, noted, shelve } from '../history.ts'
import { keyReused, outcomeOf } from '../outcome.ts'
import { recheck, retryWait } from '../waits.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Credential } from '../../../protocols/membership/credential.ts'
import type { Entry, Parcel, Report } from '../../../protocols/task.ts'
import type { TaskCallback } from '../interface.ts'
import type { Sent } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

/** The prefixes of a target's two queues: tasks that have no store yet, and those that have. */
export const ROUTE = 'route/'
export const SENT = 'sent/'
/** Tasks that wait for the one ahead of them in their line. */
export const BEHIND = 'behind'

export const TASK_INPUT = { ...INPUT, maxBytes: MAX_TASK_BYTES }

export interface Submission extends Pick<Sent, 'id' | 'target' | 'wanted' | 'reliability' | 'callback' | 'label'> {
  parcel: Parcel
}

export function targetOf (capability: string, { tenant, ...selection }: Sent['wanted']): string {
  return `${tenant}/${capability}${Object.values(selection).some(value => value !== undefined) ? `/${digest(selection)}` : ''}`
}

export function * add (tx: Tx, { id, target, wanted, reliability, callback, label, parcel }: Submission): Sql<Sent> {
  const { now } = tx
  const { capability, traceId, key, line } = parcel
  const packed = pack(parcel)
  const task: Sent = { id, capability, traceId, created: now, size: packed.length, state: 'pending', count: 0, tail: [], round: 0, queue: ROUTE + target, due: now, target, wanted }
  if (reliability !== undefined) { task.reliability = reliability }
  if (key !== undefined) { task.key = key }
  if (label !== undefined) { task.label = label }
  if (callback !== undefined) { task.callback = callback }
  if (line !== undefined) { yield * tx.outbox.joinLine(Object.assign(task, { line })) }
  append(task, noted('pending', now))
  tx.outbox.pages.addParcel(id, packed)
  tx.outbox.put(task)
  return task
}

export function * checkRepeat (tx: Tx, first: Sent, { parcel }: Submission): Sql {
  const { input } = decode((yield * tx.outbox.pages.parcelsOf([first])).get(first.id) as Uint8Array) as Parcel
  if (Buffer.compare(input, parcel.input) !== 0 && digest(decode(input)) !== digest(decode(parcel.input))) { throw toReachError(keyReused(first.capability)) }
}

/** Lets the next in a line choose its store, now that the one ahead has one, or has ended. */
export function * release (tx: Tx, ahead: Pick<Sent, 'line' | 'seq'>): Sql {
  const next = yield * tx.outbox.after(ahead)
  if (next?.queue === BEHIND) { tx.outbox.put(Object.assign(next, { queue: ROUTE + next.target, due: tx.now })) }
}

/** Ends a task on its sender's own word. */
export function * end (tx: Tx, task: Sent, type: 'failed' | 'cancelled' | 'dead', why: Failure): Sql {
  append(task, failing(type, tx.now, why))
  yield * conclude(tx, task)
}

export function cancellation ({ capability }: Pick<Sent, 'capability'>): Failure {
  return { code: 'CANCELLED', message: `the task for "${capability}" was cancelled.` }
}

/** Frees a task from its store, to be routed afresh. */
export function * unpin (tx: Tx, task: Sent, why: Entry): Sql {
  append(task, why)
  task.last = task.pin === undefined ? undefined : { store: task.pin.store, prefer: false }
  task.pin = undefined
  tx.outbox.put(Object.assign(task, { queue: ROUTE + task.target, due: tx.now + (task.round > 1 ? retryWait(task.round, 25) : 0) }))
  if (task.cancelling === true) { yield * end(tx, task, 'cancelled', cancellation(task)) }
}

export function * cancel (tx: Tx, task: Sent): Sql {
  if (hasEnded(task.state)) { return }
  if (task.pin === undefined) {
    yield * end(tx, task, 'cancelled', cancellation(task))
  } else {
    tx.outbox.put(Object.assign(task, { cancelling: true, due: tx.now }))
  }
}

/** Starts an ended task afresh, at the back of its line. It goes to the store that had it, which knows how far it got. */
export function * revive (tx: Tx, task: Sent): Sql {
  append(task, noted('pending', tx.now))
  yield * tx.outbox.joinLine(task)
  const last = task.pin === undefined ? undefined : { store: task.pin.store, prefer: true }
  tx.outbox.put(Object.assign(task, { last, pin: undefined, cancelling: undefined, queue: ROUTE + task.target, due: tx.now }))
}

/** Nothing undoes a success, whether or not it comes in the same report. */
function upToSuccess (entries: Report['entries']): Report['entries'] {
  const at = entries.findIndex(([type]) => type === 'succeeded')
  return at === -1 ? entries : entries.slice(0, at + 1)
}

/** Takes in a provider's report. Returns false if it is not that member's to make. */
export function * hear (tx: Tx, { id, round, from, entries }: Report, reporter: Credential): Sql<boolean> {
  const task = yield * tx.outbox.get(id)
  const pin = task?.pin
  if (task === undefined || pin === undefined || round !== task.round || task.state === 'succeeded') { return true }
  const isReplica = pin.store !== pin.peer && reporter.name === pin.name && reporter.tenant === task.wanted.tenant
  if (reporter.id !== pin.peer && !isReplica) { return false }
  const isAhead = from > pin.heard
  const news = isAhead ? [] : upToSuccess(entries.slice(pin.heard - from))
  // A dead letter lives again if its provider turns out to have got further, or is told to retry it.
  if (hasEnded(task.state) && news.length === 0 && !isAhead) { return true }
  pin.contact = tx.now
  const due = isAhead ? tx.now : tx.now + recheck(tx.now - pin.since)
  // A report must not put off a cancellation that is waiting to be sent.
  tx.outbox.put(Object.assign(task, { queue: SENT + task.target, due: task.cancelling === true ? Math.min(task.due, due) : due }))
  for (const entry of news) {
    if (entry[0] === 'returned') {
      yield * unpin(tx, task, entry)
      yield * askAgain(tx, task)
      return true
    }
    append(task, entry)
    pin.heard++
  }
  if (news.length > 0 && hasEnded(task.state)) { yield * conclude(tx, task) }
  return true
}

/** A provider gives back a task whose predecessor it lacks, so that one is offered again first. */
function * askAgain (tx: Tx, task: Sent): Sql {
  const ahead = yield * tx.outbox.before(task)
  if (ahead?.pin?.heard === 0) { tx.outbox.put(Object.assign(ahead, { due: Math.min(ahead.due, tx.now) })) }
}

function * conclude (tx: Tx, task: Sent): Sql {
  const { line, seq, callback } = task
  shelve(task, tx.now)
  tx.outbox.put(task)
  if (seq !== undefined) { yield * release(tx, { line, seq }) }
  if (callback === undefined) { return }

  const { value, error } = yield * outcomeOf(tx.outbox, task)
  const told = { task: task.id, capability: task.capability, anchor: decode(callback.anchor), state: task.state as TaskCallback['state'] }
  let input: Buffer
  try {
    input = encode(error === undefined ? { ...told, value } : { ...told, error: error.toJSON() }, TASK_INPUT)
  } catch (err) {
    const { code, message } = toFailure(err, 'TOO_LARGE')
    input = pack({ ...told, error: { code, message: `the outcome does not fit in a callback (${message}) Read it with task(id).`, retryable: false, details: {} } })
  }
  const { capability, tenant, traceparent, tracestate } = callback
  const parcel = { capability, input, traceId: task.traceId, traceparent, tracestate }
  yield * add(tx, { id: `${task.id.slice(0, 10)}${digest(task.id, task.count).slice(0, 16)}`, target: targetOf(capability, { tenant }), wanted: { tenant }, parcel })
}
