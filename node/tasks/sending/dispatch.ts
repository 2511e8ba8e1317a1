import { toFailure } from '../../../protocols/failure.ts'
import { MINUTE, MiB, SECOND } from '../../../protocols/limits.ts'
import { hasEnded } from '../../../protocols/task.ts'
import { batches } from '../batches.ts'
import { surelyUnsent } from '../courier.ts'
import { failing } from '../history.ts'
import { Pump } from '../pump.ts'
import { Trips } from '../trips.ts'
import { retryWait } from '../waits.ts'
import { SENT, unpin } from './outbox.ts'
import { Placement } from './placement.ts'
import type { Destinations } from './destinations.ts'
import type { Errand } from './placement.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Courier } from '../courier.ts'
import type { Pin, Sent } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Store, Tx } from '../store/store.ts'

/** What may be on its way at once. A task counts as at least `TASK_WEIGHT`. */
const WINDOW = 16 * MiB
const TASK_WEIGHT = WINDOW / 1024
/** While tasks are open, the cache of providers is looked at this often. It costs no traffic. */
const POLL = 250
/** The store is read this often even so, for what only time changes, and for what other replicas did. */
const READ_EVERY = 5 * SECOND
/** When providers change, this many tasks that have a store are looked at early, at most this often. */
const HASTENED = 10_000
const HASTEN_EVERY = 2 * SECOND

export interface DispatchParts {
  clock: Clock
  store: Store
  courier: Courier
  failed(err: unknown): void
}

function weigh ({ offer }: Errand): number {
  return Math.max(TASK_WEIGHT, offer.parcel?.length ?? 0)
}

/** Gets the tasks of one target from the outbox to their providers. Only those on their way are in memory. */
export class Dispatch {
  /** Whether the store had no open task for it, when it last looked. */
  isIdle = false
  private readonly pump: Pump
  private readonly trips: Trips
  private readonly startedAt: number
  private turn = 0
  /** When the store next needs reading, unless the providers change first. */
  private dueAt = 0
  private signature?: string
  private hastenedAt = -Infinity
  /** After a store or mailbox turned tasks away, no more are tried until then. */
  private restUntil = 0
  private refusals = 0

  constructor (private readonly parts: DispatchParts, private readonly target: string, private readonly destinations: Destinations) {
    this.pump = new Pump(parts.clock, async () => this.step(), parts.failed)
    this.trips = new Trips(WINDOW, () => { this.wake() }, parts.failed)
    this.startedAt = parts.clock.monotonic()
  }

  wake (): void {
    this.isIdle = false
    this.dueAt = 0
    this.pump.wake()
  }

  /** Resolves when all that can be handed over now has been. */
  async flush (): Promise<void> {
    await this.trips.drain(async () => this.pump.rested())
  }

  stop (): void {
    this.pump.stop()
  }

  private async step (): Promise<number> {
    const { parts: { clock, store }, target, destinations } = this
    await destinations.look()
    if (this.trips.room <= 0) { return Infinity }
    if (clock.monotonic() < this.restUntil) { return this.restUntil - clock.monotonic() }
    const { signature } = destinations
    if (signature === this.signature && clock.monotonic() < this.dueAt) { return Math.min(POLL, this.dueAt - clock.monotonic()) }
    this.dueAt = Infinity
    const hastens = signature !== this.signature && clock.monotonic() - this.hastenedAt >= HASTEN_EVERY
    const given = { view: destinations.view(), room: this.trips.room, turn: this.turn, hasListened: clock.monotonic() - this.startedAt > MINUTE }
    const { errands, wait, isIdle } = await store.run(function * (tx) {
      if (hastens) { yield * tx.outbox.sweep(table => `UPDATE ${table} SET due = ? WHERE id IN (SELECT id FROM ${table} WHERE queue = ? AND due > ? ORDER BY due LIMIT ?)`, tx.now, SENT + target, tx.now, HASTENED) }
      const placed = yield * new Placement(tx, target, given).run()
      return { ...placed, wait: placed.next - tx.now }
    }, { last: true }).finally(() => { this.dueAt = Math.min(this.dueAt, clock.monotonic() + READ_EVERY) })
    this.dueAt = Math.min(this.dueAt, clock.monotonic() + wait)
    if (hastens) { [this.signature, this.hastenedAt] = [signature, clock.monotonic()] }
    this.turn += errands.length
    this.isIdle = isIdle && this.dueAt !== 0
    for (const batch of batches(errands, ({ way, peer, hub, offer }) => `${way} ${peer} ${hub} ${offer.durable}`, ({ offer }) => offer.parcel?.length ?? 0)) { this.setOut(batch) }
    return isIdle ? Infinity : Math.min(wait, POLL)
  }

  private setOut (errands: Errand[]): void {
    const weight = errands.reduce((sum, errand) => sum + weigh(errand), 0)
    this.trips.add(weight, this.carry(errands).then(() => { this.refusals = 0 }, async err => this.missed(errands, err)))
  }

  private async carry (errands: Errand[]): Promise<void> {
    const { courier } = this.parts
    const [{ way, peer, hub = '' }] = errands
    if (way === 'send') { return courier.send(peer, { offers: errands.map(({ offer }) => offer) }) }
    if (way === 'mail') { return courier.mail(peer, errands.map(({ offer }) => ({ slot: `${offer.id} ${offer.round}`, post: { offers: [offer], reports: [] } })), hub) }

    const recalled = new Set(await courier.recall(peer, errands.map(({ offer, offers }) => ({ slot: `${offer.id} ${offer.round}`, deposits: offers })), hub).catch(() => []))
    await this.amend(errands, function * (tx, task, pin) {
      if (recalled.has(`${task.id} ${task.round}`)) { return yield * unpin(tx, task, failing('returned', tx.now, { code: 'UNREACHABLE', message: `"${pin.name}" did not collect its letter, which was taken back.` })) }
      pin.hub = undefined
      task.due = tx.now
    })
  }

  private async missed (errands: Errand[], err: unknown): Promise<void> {
    const [{ way, peer }] = errands
    const why: Failure = toFailure(err, 'UNREACHABLE')
    if (why.code === 'STOPPED') { return }
    if (way === 'send') { this.destinations.missed(peer) }
    if (why.code === 'OVERLOADED') { this.parts.failed(err) }
    if (way === 'mail') { this.restUntil = this.parts.clock.monotonic() + Math.min(5 * SECOND, retryWait(++this.refusals, POLL)) }
    await this.amend(errands, function * (tx, task, pin) {
      if (surelyUnsent(err) && --pin.offers === 0 && pin.heard === 0) { return yield * unpin(tx, task, failing('returned', tx.now, why)) }
      task.due = Math.min(task.due, tx.now + retryWait(pin.offers))
    })
  }

  /** Changes the tasks for which nothing has happened since their errands set out. */
  private async amend (errands: Errand[], change: (tx: Tx, task: Sent, pin: Pin) => Sql): Promise<void> {
    await this.parts.store.run(function * (tx) {
      for (const { offer, offers } of errands) {
        const task = yield * tx.outbox.get(offer.id)
        if (task?.pin?.offers !== offers || task.round !== offer.round || hasEnded(task.state)) { continue }
        yield * change(tx, task, task.pin)
        tx.outbox.put(task)
      }
    }, { outbox: errands.map(({ offer }) => offer.id) })
  }
}
