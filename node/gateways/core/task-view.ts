import type { ReachError, Task, TaskState } from '../../index.ts'

const ENDS: TaskState[] = ['succeeded', 'failed', 'cancelled', 'dead']

export interface TaskView extends Pick<Task, 'id' | 'capability' | 'state'> {
  value?: unknown
  error?: ReachError
}

/** A task as a client is shown it: once it has ended, with its outcome. */
export async function viewTask (task: Task): Promise<TaskView> {
  const { id, capability, state } = task
  const outcome = ENDS.includes(state) ? await task.result().then(value => ({ value: value ?? null }), (error: ReachError) => ({ error })) : {}
  return { id, capability, state, ...outcome }
}
