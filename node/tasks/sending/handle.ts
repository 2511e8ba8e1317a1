import { z } from 'zod'
import { ReachError } from '../../../protocols/reach-error.ts'
import { hasEnded } from '../../../protocols/task.ts'
import { checkSettings, settings } from '../../options.ts'
import { stateAfter, toEvent } from '../history.ts'
import { outcomeAtHand, outcomeOf } from '../outcome.ts'
import { cancel } from './outbox.ts'
import type { Watch, Watches } from './watches.ts'
import type { Task, TaskEvent, TaskState } from '../interface.ts'
import type { Sent } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Store, Tx } from '../store/store.ts'

const eventOptions = settings({ from: z.number().int().nonnegative().default(0), signal: z.instanceof(AbortSignal).optional() })

/** What `submit` and `task` give. */
export class TaskHandle implements Task {
  readonly id: string
  readonly capability: string
  readonly label: string | undefined
  readonly #watch: Watch
  readonly #watches: Watches
  readonly #store: Store

  constructor (task: Sent, watches: Watches, store: Store) {
    this.id = task.id
    this.capability = task.capability
    this.label = task.label
    this.#watch = watches.open(task)
    this.#watches = watches
    this.#store = store
  }

  get state (): TaskState {
    return this.#watch.task.state
  }

  async result (options?: { signal?: AbortSignal }): Promise<unknown> {
    while (!hasEnded(this.state)) { await this.#watches.next(this.#watch, options?.signal) }
    const { task } = this.#watch
    const { value, error } = outcomeAtHand(task) ?? await this.#run(({ outbox }) => outcomeOf(outbox, task))
    if (error !== undefined) { throw error }
    return value
  }

  async * events (options: { from?: number, signal?: AbortSignal } = {}): AsyncIterableIterator<TaskEvent> {
    const { from, signal } = checkSettings(eventOptions, options, 'events')
    let state: TaskState = 'pending'
    // The state at `from` follows from the events before it.
    for (let index = 0; index < this.#watch.task.count || !hasEnded(this.state);) {
      const { task } = this.#watch
      if (index === task.count) {
        await this.#watches.next(this.#watch, signal)
        continue
      }
      const inTail = index - (task.count - task.tail.length)
      for (const entry of inTail >= 0 ? task.tail.slice(inTail) : await this.#run(({ outbox }) => outbox.pages.entries(task, index))) {
        state = stateAfter(state, entry)
        if (index >= from) { yield toEvent(entry, index, state) }
        index++
      }
    }
  }

  async cancel (): Promise<void> {
    await this.#run(cancel)
  }

  toJSON (): Pick<Task, 'id' | 'capability' | 'state'> {
    return { id: this.id, capability: this.capability, state: this.state }
  }

  async #run<Result> (step: (tx: Tx, task: Sent) => Sql<Result>): Promise<Result> {
    const { id } = this
    return this.#store.run(function * (tx) {
      const task = yield * tx.outbox.get(id)
      if (task === undefined) { throw unknownTask(id) }
      return yield * step(tx, task)
    })
  }
}

export function unknownTask (id: string): ReachError {
  return new ReachError('INVALID_INPUT', `this agent has no task ${JSON.stringify(id.slice(0, 64))}. A task is kept by the agent that submitted it, for 3 days after it ends.`, { details: { reason: 'unknown task' } })
}
