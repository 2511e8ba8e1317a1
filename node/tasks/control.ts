import { z } from 'zod'
import { capabilityName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { TASK_STATES, hasEnded, isOnDisk } from '../../protocols/task.ts'
import { checkSettings, settings } from '../options.ts'
import { failing, stateAfter, toEvent } from './history.ts'
import { unknownTask } from './sending/handle.ts'
import { cancel, cancellation, revive, unpin } from './sending/outbox.ts'
import { NAMED, rankOf } from './store/ranks.ts'
import { listTasks, summarise } from './summaries.ts'
import { admit, isOpen, reject } from './working/inbox.ts'
import type { Desk } from './desk.ts'
import type { TaskControl, TaskEvent, TaskQuery, TaskState, TaskSummary } from './interface.ts'
import type { Ledger } from './store/ledger.ts'
import type { Received, Sent } from './store/records.ts'
import type { Sql } from './store/sql.ts'
import type { Tx } from './store/store.ts'

const SHOWN_EVENTS = 200

export const taskQuery = settings({
  side: z.enum(['sent', 'received']).optional(),
  state: z.enum([...TASK_STATES, 'unfinished']).optional(),
  capability: capabilityName.optional(),
  label: z.string().nullable().optional(),
  limit: z.number().int().min(1).max(1000).default(100),
  before: z.string().optional()
})

const retryOptions = settings({ move: z.boolean().default(false) })

function noteOn (event: TaskEvent): string | undefined {
  if ('error' in event) { return `${event.error.code}: ${event.error.message}` }
  if (event.type === 'routed') { return `to "${event.provider.name}" (${event.provider.id})` }
  return event.type === 'processing' ? `attempt ${event.attempt}` : undefined
}

function * retry (tx: Tx, task: Sent | Received, move: boolean): Sql {
  const refuse = (why: string): never => { throw new ReachError('INVALID_INPUT', `task ${task.id} ${why}`) }
  if (task.state === 'succeeded') { refuse('has succeeded. Submit a new task to do it again.') }
  if ('from' in task) {
    if (task.state === 'delivered' && task.queue === task.ready) { return tx.inbox.put(Object.assign(task, { due: tx.now })) }
    if (task.attempt === 0 || !hasEnded(task.state)) { refuse(`is ${isOpen(task) ? task.state : 'not this provider\'s to run'}. Only its sender can move it or send it again.`) }
    return yield * admit(tx, task)
  }
  if (hasEnded(task.state)) { return yield * revive(tx, task) }
  if (task.pin === undefined) { return tx.outbox.put(Object.assign(task, { due: tx.now })) }
  if (!move) { refuse(`is with "${task.pin.name}", where it may have started. To send it elsewhere even so, move it (--move).`) }
  yield * unpin(tx, task, failing('returned', tx.now, { code: 'OUTCOME_UNKNOWN', message: `an operator took the task from "${task.pin.name}".` }))
}

export interface ControlParts {
  /** Undefined if the agent has never used that store. */
  deskIfAny(onDisk: boolean): Promise<Desk> | undefined
  provides(capability: string): boolean
}

/** An operator's verbs. A task that an agent sent to itself is treated as sent. */
export class Control implements TaskControl {
  readonly #parts: ControlParts

  constructor (parts: ControlParts) {
    this.#parts = parts
  }

  async list (query: TaskQuery = {}): Promise<TaskSummary[]> {
    const checked = checkSettings(taskQuery, query, 'tasks.list')
    const below = checked.before === undefined ? undefined : await this.#rank(checked.before)
    const found = await Promise.all((await this.#desks()).map(async ({ store }) => listTasks(store, checked, below)))
    return found.flat().sort((a, b) => rankOf(a) < rankOf(b) ? 1 : -1).slice(0, checked.limit).map(task => summarise(task, this.#parts.provides))
  }

  async show (id: string): ReturnType<TaskControl['show']> {
    const { provides } = this.#parts
    return this.#with(id, function * (tx, task) {
      let state: TaskState = 'pending'
      const entries = yield * (('from' in task ? tx.inbox : tx.outbox) as Ledger<typeof task>).pages.allEntries(task, 0)
      const events = entries.flatMap((entry, index) => {
        state = stateAfter(state, entry)
        if (index < entries.length - SHOWN_EVENTS) { return [] }
        const event = toEvent(entry, index, state)
        return { index, type: event.type, state, at: event.at, note: noteOn(event) }
      })
      return { ...summarise(task, provides), events }
    })
  }

  async retry (id: string, options: { move?: boolean } = {}): Promise<TaskSummary> {
    const { move } = checkSettings(retryOptions, options, 'tasks.retry')
    return this.#change(id, (tx, task) => retry(tx, task, move))
  }

  async cancel (id: string): Promise<TaskSummary> {
    return this.#change(id, function * (tx, task) {
      if (!('from' in task)) { yield * cancel(tx, task) } else if (isOpen(task)) { yield * reject(tx, task, 'cancelled', cancellation(task)) }
    })
  }

  async #rank (id: string): Promise<string> {
    const task = id.startsWith(NAMED) ? await this.show(id) : { id, created: 0 }
    if (task === undefined) { throw unknownTask(id) }
    return rankOf(task)
  }

  async #change (id: string, change: (tx: Tx, task: Sent | Received) => Sql): Promise<TaskSummary> {
    const { provides } = this.#parts
    const summary = await this.#with(id, function * (tx, task) {
      yield * change(tx, task)
      return summarise(task, provides)
    })
    if (summary === undefined) { throw unknownTask(id) }
    return summary
  }

  async #with<Result> (given: string, step: (tx: Tx, task: Sent | Received) => Sql<Result>): Promise<Result | undefined> {
    const id = String(given)
    for (const { store } of await this.#desks(isOnDisk(id))) {
      const result = await store.run(function * (tx) {
        const task = (yield * tx.outbox.get(id)) ?? (yield * tx.inbox.get(id))
        return task === undefined ? undefined : yield * step(tx, task)
      })
      if (result !== undefined) { return result }
    }
    return undefined
  }

  async #desks (diskFirst = true): Promise<Desk[]> {
    return Promise.all([diskFirst, !diskFirst].flatMap(onDisk => this.#parts.deskIfAny(onDisk) ?? []))
  }
}
