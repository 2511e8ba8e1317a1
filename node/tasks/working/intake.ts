import { toFailure } from '../../../protocols/failure.ts'
import { parcel as parcelSchema } from '../../../protocols/task.ts'
import { decode } from '../../../protocols/value/codec.ts'
import { digest } from '../digest.ts'
import { cancellation } from '../sending/outbox.ts'
import { admit, isOpen, keyOf, mayBeForgotten, reject } from './inbox.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Parcel, TaskOffer } from '../../../protocols/task.ts'
import type { Received, Sender } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

type Refusal = [type: 'returned' | 'failed' | 'cancelled' | 'dead', why: Failure]

/** How offers arrived, and what the provider can say of them. */
export interface Arrival {
  from: Sender
  byMail: boolean
  /** The id of the store that takes them. */
  store: string
  /** The queue that a task would wait in, or why it must go elsewhere, or, if that is `DENIED`, nowhere. */
  queueFor(parcel: Parcel): string | Failure
}

/**
 * Takes one offer. Even a refusal is stored, under its round, so that a late copy of the offer gets the same answer:
 * the sender may have taken the task elsewhere by then. Returns false if the id is another sender's.
 */
export function * take (tx: Tx, offer: TaskOffer, arrival: Arrival): Sql<boolean> {
  const { from, byMail } = arrival
  const known = yield * tx.inbox.get(offer.id)
  if (known !== undefined && (known.from.name !== from.name || known.from.tenant !== from.tenant)) { return false }
  if (known !== undefined && offer.round < known.round) { return true }

  const task = known ?? blank(offer, from, tx.now)
  const startsAfresh = known === undefined || (offer.round > known.round && !isOpen(known) && known.state !== 'succeeded')
  Object.assign(task, { from, byMail, round: offer.round })
  // A store that was restored from a backup has fewer events than the sender has heard.
  task.base = Math.min(startsAfresh ? task.count : task.base, task.count - offer.heard)
  task.told = task.base + offer.heard
  if (startsAfresh) { yield * start(tx, task, offer, arrival, known === undefined) } else { tx.inbox.put(Object.assign(task, { tell: tx.now })) }
  if (offer.cancel === true && isOpen(task)) { yield * reject(tx, task, 'cancelled', cancellation(task)) }
  return true
}

function blank ({ id, round }: TaskOffer, from: Sender, now: number): Received {
  return { id, capability: '', traceId: '', created: now, size: 0, state: 'pending', count: 0, tail: [], round, queue: '', due: now, from, ready: '', base: 0, told: 0, attempt: 0, tries: 0 }
}

function * start (tx: Tx, task: Received, offer: TaskOffer, arrival: Arrival, isNew: boolean): Sql {
  const { from } = arrival
  let parcel: Parcel | undefined
  try {
    parcel = offer.parcel && parcelSchema.parse(decode(offer.parcel))
    if (parcel?.key !== undefined) { task.key = keyOf(from.tenant, parcel.capability, parcel.key, parcel.input) }
  } catch (err) {
    return yield * reject(tx, task, 'failed', { ...toFailure(err, 'INVALID_INPUT'), message: 'the provider cannot read the task. Run compatible releases of agent-reach at both ends.' })
  }
  if (parcel !== undefined) { Object.assign(task, { capability: parcel.capability, traceId: parcel.traceId, size: offer.parcel?.length }) }
  const refusal = (isNew ? doubt(offer, arrival, tx.now) : undefined) ?? (yield * obstacle(tx, offer, arrival))
  if (refusal !== undefined) { return yield * reject(tx, task, ...refusal) }
  if (parcel === undefined || offer.parcel === undefined) { return yield * reject(tx, task, 'cancelled', { code: 'CANCELLED', message: 'the task was cancelled before it reached its provider.' }) }
  const ready = arrival.queueFor(parcel)
  if (typeof ready !== 'string') { return yield * reject(tx, task, ready.code === 'DENIED' ? 'failed' : 'returned', ready) }
  task.ready = ready
  if (parcel.line !== undefined) { task.line = digest(from.tenant, from.name, parcel.line) }
  tx.inbox.pages.addParcel(task.id, offer.parcel)
  yield * admit(tx, task)
}

/** A task that this store does not know may still have run: in a memory or a store that is gone, or long ago. */
function doubt ({ again, heard, durable, movable, since, store }: TaskOffer, arrival: Arrival, now: number): Refusal | undefined {
  if (heard === 0 && !(again && (!durable || store !== arrival.store || mayBeForgotten(since, now)))) { return undefined }
  const ending = durable ? 'dead' : 'failed'
  return [movable ? 'returned' : ending, { code: 'OUTCOME_UNKNOWN', message: 'the provider has lost or pruned its record of the task, which may or may not have run. Check its effect before retrying it.' }]
}

function * obstacle (tx: Tx, { store, after }: TaskOffer, arrival: Arrival): Sql<Refusal | undefined> {
  if (store !== arrival.store) { return ['returned', { code: 'UNAVAILABLE', message: 'the provider now has another store.' }] }
  if (after === undefined) { return undefined }
  const ahead = yield * tx.inbox.get(after[0])
  // A line never has a gap here, so the order of arrival is the order of submission.
  const hasGap = ahead === undefined || ahead.round < after[1] || ahead.state === 'pending'
  return hasGap ? ['returned', { code: 'UNAVAILABLE', message: 'the task ahead of it in its order has not arrived, and is asked for again.' }] : undefined
}
