import { MAX_TRIES } from './working/runs.ts'
import type { TaskRecord } from './store/records.ts'
import type { Tx } from './store/store.ts'
import type { Events, TaskChange } from '../../protocols/events.ts'

/** Emits the events for what a transaction has done to tasks. */
export function announce ({ outbox, inbox, stuck, now }: Tx, events: Events): void {
  const describe = ({ id, capability, traceId, state, created }: TaskRecord, side: TaskChange['side']): TaskChange => ({ id, side, capability, traceId, state, age: Math.max(0, now - created) })
  const alert = (task: TaskRecord, side: TaskChange['side'], what: string): void => {
    const error = task.error?.code ?? 'HANDLER_FAILED'
    events.emit('task:alert', { ...describe(task, side), error })
    events.emit('warning', { code: error, message: `task ${task.id} for "${task.capability}" ${what} (${error}). See \`reach tasks show ${task.id}\`.` })
  }
  for (const [side, ledger] of [['sent', outbox], ['received', inbox]] as const) {
    for (const task of ledger.moved()) {
      if (events.wants('task')) { events.emit('task', describe(task, side)) }
      if (task.state === 'dead') { alert(task, side, 'is a dead letter') }
    }
  }
  for (const task of stuck) { alert(task, 'received', `has failed ${MAX_TRIES} times. It is critical, so it is tried until it succeeds or is cancelled`) }
}
