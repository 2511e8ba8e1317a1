import { SECOND } from '../../../protocols/limits.ts'
import { TASK_LIFE } from '../../../protocols/task.ts'
import { fitting } from '../batches.ts'
import { append, failing, noted } from '../history.ts'
import { recheck, retryWait } from '../waits.ts'
import { needsDisk, objection, pick, storeOf, usable } from './choice.ts'
import { BEHIND, ROUTE, SENT, end, release, unpin } from './outbox.ts'
import type { View } from './destinations.ts'
import type { TaskOffer } from '../../../protocols/task.ts'
import type { Offer } from '../../discovery/cache.ts'
import type { Pin, Sent } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

const PAGE = 256
const FIRST_RESEND = 2 * SECOND

/** Something to do for a task once the transaction has committed. */
export interface Errand {
  way: 'send' | 'mail' | 'recall'
  peer: string
  hub?: string
  offer: TaskOffer
  /** How many offers may have arrived, this one included. */
  offers: number
}

export interface Circumstances {
  view: View
  /** How many more bytes may be on their way. */
  room: number
  /** Counts up, to take providers in turn. */
  turn: number
  /** False just after a start, when letters may be waiting that would tell of a provider. */
  hasListened: boolean
}

/** Decides, in one transaction, what becomes of the tasks of one target that are due. */
export class Placement {
  private readonly chosen: Array<{ task: Sent, pin: Pin, way: Errand['way'] }> = []
  private turn: number

  constructor (private readonly tx: Tx, private readonly target: string, private readonly given: Circumstances) {
    this.turn = given.turn
  }

  /** `next` is when there will be more to do, if nothing else changes. `isIdle` says that no task is left. */
  * run (): Sql<{ errands: Errand[], next: number, isIdle: boolean }> {
    const { tx, target, given: { view, room } } = this
    const sent = yield * tx.outbox.due(SENT + target, PAGE)
    for (const task of fitting(sent.tasks, room / 2)) { yield * this.follow(task, task.pin as Pin) }

    // With nobody to go to, the first task speaks for all behind it.
    const isOpen = view.online.length > 0 || (view.absent.length > 0 && view.hub !== undefined)
    const fresh = yield * tx.outbox.due(ROUTE + target, isOpen ? PAGE : 1)
    for (const task of fitting(fresh.tasks, room / 2)) { yield * this.route(task) }

    const isStuck = fresh.tasks[0]?.queue === ROUTE + target
    const nextIn = (queue: string, { tasks, next }: typeof sent): number => tasks.some(task => task.queue === queue && task.due <= tx.now) ? tx.now : next
    const next = Math.min(nextIn(SENT + target, sent), isStuck ? Infinity : nextIn(ROUTE + target, fresh))
    return { errands: yield * this.errands(), next, isIdle: next === Infinity && sent.tasks.length + fresh.tasks.length === 0 }
  }

  private * route (task: Sent): Sql {
    const { tx, given: { view } } = this
    const refusal = objection(view, task.capability, task)
    if (refusal !== undefined) { return yield * end(tx, task, 'failed', refusal) }
    const online = usable(view, view.online, task)
    if (online.length === 0 && task.reliability === 'best-effort') {
      return yield * end(tx, task, 'failed', { code: 'NO_PROVIDER', message: `no provider of "${task.capability}" is online, and a best-effort task does not wait for one.` })
    }
    const mailable = view.hub === undefined ? [] : usable(view, view.absent, task).filter(({ capability }) => needsDisk(capability.reliability, task))
    const offers = online.length > 0 ? online : mailable
    if (offers.length === 0) { return }

    // The store that has the task ahead is the only one that can keep this one behind it.
    const ahead = yield * tx.outbox.before(task)
    const sound = task.key === undefined ? offers.filter(({ id }) => !view.isTroubled(id)) : []
    const offer = ahead === undefined ? pick(sound.length > 0 ? sound : offers, task, online.length > 0 ? this.turn++ : 0) : offers.find(offer => storeOf(offer, task) === ahead.pin?.store)
    if (offer === undefined) { return tx.outbox.put(Object.assign(task, { queue: BEHIND })) }
    this.offer(task, this.pin(task, offer, ahead), online.length > 0 ? 'send' : 'mail')
    if (task.seq !== undefined) { yield * release(tx, task) }
  }

  private pin (task: Sent, offer: Offer, ahead?: Sent): Pin {
    const { now } = this.tx
    const { id, name, capability: { reliability, idempotent } } = offer
    const durable = needsDisk(reliability, task)
    // A provider that returned would run its copy of an ordered task out of turn.
    const movable = task.line === undefined && (idempotent === true || (reliability === 'acknowledged' && !durable))
    task.round++
    task.queue = SENT + task.target
    append(task, noted('routed', now, { id, name }))
    return (task.pin = { store: storeOf(offer, task), peer: id, name, durable, movable, since: now, contact: now, heard: 0, offers: 0, after: ahead && [ahead.id, ahead.round] })
  }

  /** A task that has a store is due when it was not acknowledged, or has not been heard of for long. */
  private * follow (task: Sent, pin: Pin): Sql {
    const { tx, given: { view } } = this
    const holders = view.online.filter(offer => storeOf(offer, task) === pin.store)
    const holder = holders.find(({ id }) => id === pin.peer) ?? holders[0]
    if (holder !== undefined) { return this.offer(task, Object.assign(pin, { peer: holder.id }), 'send') }

    const hasOthers = usable(view, view.online, task).length > 0
    const isGone = this.isGone(task, pin)
    // An offer that has had no answer carries the input, which a provider that has lost its right must not be sent.
    const isWithheld = pin.heard === 0 && view.isBarred(pin.peer)
    if (pin.movable && (hasOthers || isGone || !pin.durable)) {
      yield * unpin(tx, task, failing('returned', tx.now, { code: 'UNREACHABLE', message: `"${pin.name}" is away, and the task can safely run elsewhere.` }))
    } else if (isGone || !pin.durable) {
      const message = `"${pin.name}" was given the task for "${task.capability}" and is gone, so it may or may not have run. Check its effect before \`reach tasks retry ${task.id}\`.`
      yield * end(tx, task, pin.durable ? 'dead' : 'failed', { code: 'OUTCOME_UNKNOWN', message })
    } else if (view.hub === undefined || (isWithheld && pin.hub === undefined)) {
      tx.outbox.put(Object.assign(task, { due: tx.now + recheck(0) }))
    } else {
      this.offer(task, pin, pin.hub !== undefined && pin.heard === 0 && (hasOthers || isWithheld || task.cancelling === true) ? 'recall' : 'mail')
    }
  }

  private isGone (task: Sent, pin: Pin): boolean {
    const { tx, given: { view, hasListened } } = this
    const isListed = view.all.some(offer => storeOf(offer, task) === pin.store)
    return (pin.store === pin.peer && view.isRevoked(pin.peer)) || (tx.now - pin.contact > TASK_LIFE && hasListened && view.hub !== undefined && !isListed)
  }

  private offer (task: Sent, pin: Pin, way: Errand['way']): void {
    const { tx, given: { view } } = this
    if (way !== 'recall') { pin.offers++ }
    if (way === 'mail') { pin.hub = view.hub }
    task.due = tx.now + (way === 'send' && pin.heard === 0 ? retryWait(pin.offers, FIRST_RESEND) : recheck(tx.now - pin.since))
    tx.outbox.put(task)
    this.chosen.push({ task, pin, way })
  }

  private * errands (): Sql<Errand[]> {
    const carries = ({ task, pin, way }: Placement['chosen'][number]): boolean => pin.heard === 0 && way !== 'recall' && task.cancelling !== true
    const parcels = yield * this.tx.outbox.pages.parcelsOf(this.chosen.filter(carries).map(({ task }) => task))
    return this.chosen.map(chosen => {
      const { task: { id, round, cancelling }, pin: { peer, hub, offers, store, durable, movable, since, heard, after }, way } = chosen
      return { way, peer, hub, offers, offer: { id, round, store, durable, movable, since, again: offers > 1, heard, after, cancel: cancelling, parcel: carries(chosen) ? parcels.get(id) : undefined } }
    })
  }
}
