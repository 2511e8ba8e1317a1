import { toJson } from '../node/json.ts'
import { ReachError } from '../protocols/reach-error.ts'
import type { Output } from './output.ts'
import type { Task } from '../node/tasks/interface.ts'

export interface Following {
  output: Output
  signal: AbortSignal
  timeout?: number
  /** Whether to leave as soon as a provider or a hub has the task. */
  detach: boolean
  progress: boolean
  stream: boolean
  print(value: unknown, indent?: number): Promise<void>
}

/** How long a task may have nowhere to go before the person is told. */
const QUIET_WAIT = 2000

/** `reach call --task`, once the task is stored. */
export async function followTask (task: Task, following: Following): Promise<void> {
  const { output, detach, stream, print } = following
  if (!detach) { output.note(`Task ${task.id}`) }
  const hadItems = await follow(task, following)
  if (detach && task.state !== 'failed') { return output.report({ id: task.id, state: task.state }, async () => output.lines(task.id)) }
  const result = await task.result()
  if (!stream) { await print(result) } else if (!hadItems) { await print(result, 0) }
}

/** Resolves, when the task has ended or may be left, to whether it yielded anything. */
async function follow (task: Task, { output, signal, timeout, detach, progress, stream, print }: Following): Promise<boolean> {
  let hadItems = false
  const late = timeout === undefined ? undefined : AbortSignal.timeout(Math.ceil(timeout))
  const notice = setTimeout(() => {
    if (task.state === 'pending') { output.note(`Nobody provides "${task.capability}" yet, so the task waits.`) }
    if (task.state === 'routed') { output.note('Its provider is away, so the task waits.') }
  }, QUIET_WAIT)
  try {
    for await (const event of task.events({ signal: late === undefined ? signal : AbortSignal.any([signal, late]) })) {
      if (detach && event.type === 'routed') { break }
      hadItems ||= event.type === 'item'
      if (event.type === 'item' && stream) { await print(event.value, 0) }
      if (event.type === 'progress' && progress) { output.note(toJson(event.value)) }
      if (event.type === 'retrying') { output.note(`It will be tried again, after ${event.error.code}: ${event.error.message}`) }
    }
    return hadItems
  } catch (err) {
    const fate = task.state === 'pending' ? 'stays on this host, and is sent by a later command that finds a provider' : 'goes on'
    if (late?.aborted === true) { throw new ReachError('TIMEOUT', `task ${task.id} is still ${task.state}. It ${fate}.`) }
    if (signal.aborted) { output.note(`Task ${task.id} ${fate}.`) }
    throw err
  } finally {
    clearTimeout(notice)
  }
}
