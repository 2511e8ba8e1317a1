import { MiB, SECOND } from '../../../protocols/limits.ts'
import { codeOf } from '../../../protocols/reach-error.ts'
import { isOnDisk } from '../../../protocols/task.ts'
import { batches } from '../batches.ts'
import { Pump } from '../pump.ts'
import { sizeOf } from '../store/pages.ts'
import { marks, runs } from '../store/sql.ts'
import { Trips } from '../trips.ts'
import { recheck } from '../waits.ts'
import { REPORT_DELAY } from './inbox.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Report } from '../../../protocols/task.ts'
import type { Courier } from '../courier.ts'
import type { Sql } from '../store/sql.ts'
import type { Store, Tx } from '../store/store.ts'

const PAGE = 256
const WINDOW = 32 * MiB
const REPORT_WEIGHT = WINDOW / 4096
/** If this agent dies with a report on its way, the sender is prompted after this long. The half marks it: see `record`. */
const ON_ITS_WAY = 5 * SECOND + 0.5
const SHARED_POLL = SECOND

export interface ReporterParts {
  clock: Clock
  store: Store
  courier: Courier
  /** False if the store is in memory, so that its reports reach no hub's disk either. */
  mails: boolean
  failed(err: unknown): void
}

interface Telling {
  to: string
  report: Report
  /** The number of its first event in the provider's own list. */
  first: number
  mark: number
  bytes: number
}

/** Tells senders what became of their tasks: directly if it can, else by letter, until one or the other has worked. */
export class Reporter {
  private readonly pump: Pump
  private readonly trips: Trips
  private wakesAt = Infinity

  constructor (private readonly parts: ReporterParts) {
    this.pump = new Pump(parts.clock, async () => this.step(), parts.failed)
    this.trips = new Trips(WINDOW, () => { this.wake() }, parts.failed)
  }

  wake (): void {
    this.pump.wake()
  }

  committed ({ inbox }: Tx): void {
    for (const { tell = Infinity } of inbox.changed) { if (tell < this.wakesAt) { return this.pump.wake() } }
  }

  /** Resolves when all that can be told now has been. */
  async flush (): Promise<void> {
    await new Promise<void>(resolve => { this.parts.clock.after(REPORT_DELAY + 1, resolve) })
    await this.trips.drain(async () => this.pump.rested())
  }

  stop (): void {
    this.pump.stop()
  }

  private async step (): Promise<number> {
    const { store } = this.parts
    if (this.trips.room <= 0) { return Infinity }
    const { tellings, wait } = await store.run(tx => this.gather(tx), { synced: false, last: true })
    for (const batch of batches(tellings, ({ to }) => to, ({ bytes }) => bytes)) { this.setOut(batch) }
    return Math.min(wait, store.driver.shared ? SHARED_POLL : Infinity)
  }

  private * gather (tx: Tx): Sql<{ tellings: Telling[], wait: number }> {
    const due = yield * tx.inbox.untold(PAGE)
    const tellings: Telling[] = []
    let [room, next] = [this.trips.room, due.next]
    for (const task of due.tasks) {
      if (room <= 0) { return { tellings, wait: 0 } }
      const first = Math.max(0, task.told)
      const entries = yield * tx.inbox.pages.entries(task, first)
      const telling = { to: task.from.id, report: { id: task.id, round: task.round, from: first - task.base, entries }, first, mark: tx.now + ON_ITS_WAY, bytes: sizeOf(entries) }
      task.told = first + entries.length
      task.tell = task.told < task.count ? tx.now : telling.mark
      tx.inbox.put(task)
      tellings.push(telling)
      room -= telling.bytes
      next = Math.min(next, task.tell)
    }
    this.wakesAt = next
    return { tellings, wait: next - tx.now }
  }

  private setOut (tellings: Telling[]): void {
    this.trips.add(tellings.reduce((sum, { bytes }) => sum + Math.max(REPORT_WEIGHT, bytes), 0), this.carry(tellings))
  }

  private async carry (tellings: Telling[]): Promise<void> {
    const { courier, store, mails, failed } = this.parts
    const [{ to, mark }] = tellings
    const reports = tellings.map(({ report }) => report)
    try {
      await courier.send(to, { reports })
    } catch (unsent) {
      const letters = reports.filter(({ id }) => mails && isOnDisk(id)).map(report => ({ slot: `${report.id} ${report.round} ${report.from}`, post: { offers: [], reports: [report] } }))
      const mailed = codeOf(unsent) !== 'STOPPED' && letters.length > 0 && await courier.mail(to, letters).then(() => true, err => {
        if (codeOf(err) === 'OVERLOADED') { failed(err) }
        return false
      })
      return store.run(tx => missed(tx, tellings, mailed), { synced: false, inbox: reports.map(({ id }) => id) })
    }
    await store.run(function * ({ inbox }) {
      for (const ids of runs(reports.map(({ id }) => id))) { yield * inbox.sweep(table => `UPDATE ${table} SET tell = NULL WHERE id IN (${marks(ids.length)}) AND tell + 0 = ?`, ...ids, mark) }
    }, { synced: false })
  }
}

/** A sender that comes back asks after its tasks, so one that cannot be reached is tried ever more rarely. */
function * missed (tx: Tx, tellings: Telling[], mailed: boolean): Sql {
  for (const { report: { id, round }, first, mark } of tellings) {
    const task = yield * tx.inbox.get(id)
    if (task?.round !== round) { continue }
    if (!mailed) { task.told = Math.min(task.told, first) }
    if (task.tell === mark) { task.tell = mailed ? undefined : tx.now + Math.min(recheck(tx.now - task.created), Math.max(SECOND, tx.now - task.created)) }
    tx.inbox.put(Object.assign(task, { byMail: true }))
  }
}
