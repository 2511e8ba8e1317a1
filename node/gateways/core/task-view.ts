import { hasEnded } from '../../../protocols/task.ts'
import type { ReachError, Task } from '../../index.ts'

export interface TaskView extends Pick<Task, 'id' | 'capability' | 'state'> {
  value?: unknown
  error?: ReachError
}

/** A task as a client is shown it: once it has ended, with its outcome. */
export async function viewTask (task: Task): Promise<TaskView> {
  const { id, capability, state } = task
  const outcome = hasEnded(state) ? await task.result().then(value => ({ value: value ?? null }), (error: ReachError) => ({ error })) : {}
  return { id, capability, state, ...outcome }
}
