import { MINUTE, SECOND } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { Pump } from '../pump.ts'
import { LONGEST_RECHECK, LONGEST_RETRY } from '../waits.ts'
import { Dispatch } from './dispatch.ts'
import { TaskHandle, unknownTask } from './handle.ts'
import { ROUTE, SENT, add, checkRepeat, hear } from './outbox.ts'
import { Watches } from './watches.ts'
import type { Destinations } from './destinations.ts'
import type { DispatchParts } from './dispatch.ts'
import type { Submission } from './outbox.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Credential } from '../../../protocols/membership/credential.ts'
import type { Report } from '../../../protocols/task.ts'
import type { Task } from '../interface.ts'
import type { Sent } from '../store/records.ts'
import type { Tx } from '../store/store.ts'

const MAX_TARGETS = 4096
/** How soon a replica takes up the tasks of one that died. */
const SHARED_SCAN = 2 * SECOND
/** A dispatch finds by itself the tasks that are due later than this. */
const SOON = 2 * SECOND

type Aim = Pick<Sent, 'target' | 'capability' | 'wanted'>

export interface SenderParts extends DispatchParts {
  events: Events
  destinations(aim: Aim): Destinations
}

/** The sending half of one store: it takes tasks in, keeps a dispatch going for each target, and hears what became of them. */
export class Sender {
  private readonly dispatches = new Map<string, Dispatch>()
  private readonly watches: Watches
  private readonly scanner: Pump
  private hasScanned = false
  private stopped = false

  constructor (private readonly parts: SenderParts) {
    this.watches = new Watches(parts.store, parts.clock, parts.failed)
    this.scanner = new Pump(parts.clock, async () => this.scan(), parts.failed)
  }

  start (): void {
    this.scanner.wake()
  }

  /** With `reuse`, a task that has the id already is opened instead, and with `isStrict` only if its input is the same. */
  submit (submission: Submission, reuse: boolean, isStrict: boolean): Promise<Task> {
    const { id, target, wanted, parcel: { capability } } = submission
    if (this.dispatches.size >= MAX_TARGETS && !this.dispatches.has(target)) {
      this.parts.events.refuse('task targets')
      throw new ReachError('OVERLOADED', `this agent has open tasks for ${MAX_TARGETS} capabilities or choices of provider. Wait for some to end.`)
    }
    const stored = this.handle(function * (tx) {
      const first = reuse ? yield * tx.outbox.get(id) : undefined
      if (first !== undefined && isStrict) { yield * checkRepeat(tx, first, submission) }
      return first ?? (yield * add(tx, submission))
    }, reuse ? [id] : undefined)
    // Woken now, it chooses a provider in the transaction that stores the task.
    this.dispatch({ target, capability, wanted }).wake()
    return stored
  }

  async open (id: string): Promise<Task> {
    return this.handle(function * ({ outbox }) {
      const task = yield * outbox.get(id)
      if (task === undefined) { throw unknownTask(id) }
      return task
    })
  }

  /** It need not be synced: what a power cut loses is asked for again. */
  async hear (reports: Report[], from: Credential): Promise<void> {
    const { store, events } = this.parts
    await store.run(function * (tx) {
      for (const report of reports) {
        if (!(yield * hear(tx, report, from))) { tx.afterCommit(() => { events.refuse('task report', from.id) }) }
      }
    }, { synced: false, outbox: reports.map(({ id }) => id) })
  }

  committed ({ outbox, now }: Tx): void {
    for (const task of outbox.changed) {
      this.watches.update(task)
      const isOpen = task.queue.startsWith(ROUTE) || task.queue.startsWith(SENT)
      if (isOpen && (task.due < now + SOON || this.dispatches.get(task.target)?.isIdle !== false)) { this.dispatch(task).wake() }
    }
  }

  /** Resolves when all that can be handed over now has been. */
  async flush (): Promise<void> {
    await Promise.all([...this.dispatches.values()].map(async dispatch => dispatch.flush()))
  }

  stop (): void {
    this.stopped = true
    this.scanner.stop()
    this.watches.stop()
    for (const dispatch of this.dispatches.values()) { dispatch.stop() }
  }

  /** The handle is made as the transaction commits, so that it misses no later one. */
  private handle (step: (tx: Tx) => ReturnType<typeof add>, outbox?: string[]): Promise<Task> {
    const { watches, parts: { store } } = this
    return new Promise((resolve, reject) => {
      store.run(function * (tx) {
        const task = yield * step(tx)
        tx.afterCommit(() => { resolve(new TaskHandle(task, watches, store)) })
      }, { outbox }).catch(reject)
    })
  }

  private dispatch (aim: Aim): Dispatch {
    let dispatch = this.dispatches.get(aim.target)
    if (dispatch === undefined) {
      this.dispatches.set(aim.target, dispatch = new Dispatch(this.parts, aim.target, this.parts.destinations(aim)))
      if (this.stopped) { dispatch.stop() }
    }
    return dispatch
  }

  /** Finds the targets that have open tasks: after a restart, and in a shared store at any time. */
  private async scan (): Promise<number> {
    const { parts: { store }, hasScanned } = this
    const aims = await store.run(function * ({ outbox }) {
      if (!hasScanned) {
        yield * outbox.endLongWaits(ROUTE, LONGEST_RETRY)
        yield * outbox.endLongWaits(SENT, LONGEST_RECHECK)
      }
      const heads: Sent[] = []
      for (const queue of [...yield * outbox.queues(ROUTE), ...yield * outbox.queues(SENT)]) { heads.push(...yield * outbox.where('queue = ? LIMIT 1', queue)) }
      return heads
    }, { synced: false, last: true })
    this.hasScanned = true
    for (const aim of aims) { this.dispatch(aim).wake() }
    for (const [target, dispatch] of this.dispatches) {
      if (!dispatch.isIdle) { continue }
      dispatch.stop()
      this.dispatches.delete(target)
    }
    return store.driver.shared ? SHARED_SCAN : MINUTE
  }
}
