import { Message, Role, TaskState } from '@a2a-js/sdk'
import { toJson } from '../../json.ts'
import { toArtifacts, toParts } from './convention.ts'
import type { ErrorCode, ReachError } from '../../../protocols/reach-error.ts'
import type { TaskEvent } from '../../tasks/interface.ts'
import type { Artifact, StreamResponse, Task, TaskStatus } from '@a2a-js/sdk'

const RESULT = 'result'
const REJECTIONS = new Set<ErrorCode>(['DENIED', 'INVALID_INPUT'])
const ENDS = new Set([TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_FAILED, TaskState.TASK_STATE_CANCELED, TaskState.TASK_STATE_REJECTED])

export function isEnd (state: TaskState): boolean {
  return ENDS.has(state)
}

function stateOfEnd (type: 'failed' | 'cancelled' | 'dead', { code }: ReachError): TaskState {
  if (type === 'cancelled') { return TaskState.TASK_STATE_CANCELED }
  return REJECTIONS.has(code) ? TaskState.TASK_STATE_REJECTED : TaskState.TASK_STATE_FAILED
}

/** A durable task's events, folded into what A2A calls a task. */
export class TaskView {
  status: TaskStatus = { state: TaskState.TASK_STATE_SUBMITTED, message: undefined, timestamp: undefined }
  /** How many events it has taken. */
  seen = 0
  private readonly artifacts = new Map<string, Artifact>()

  constructor (private readonly about: Pick<Task, 'id' | 'contextId' | 'history' | 'metadata'>) {}

  get task (): Task {
    return { ...this.about, status: this.status, artifacts: [...this.artifacts.values()].map(artifact => ({ ...artifact, parts: [...artifact.parts] })) }
  }

  /** Returns what a stream says of the event. */
  take (event: TaskEvent): StreamResponse[] {
    this.seen = event.index + 1
    switch (event.type) {
      case 'pending':
        return [this.enter(TaskState.TASK_STATE_SUBMITTED, event)]
      case 'processing':
        // An attempt starts its items afresh, so its first replaces the artifact.
        this.artifacts.clear()
        return [this.enter(TaskState.TASK_STATE_WORKING, event)]
      case 'progress':
        return [this.enter(TaskState.TASK_STATE_WORKING, event, { parts: toParts(event.value) })]
      case 'item':
        return this.add(event.value, false)
      case 'succeeded':
        return [...this.add(event.value, true), this.enter(TaskState.TASK_STATE_COMPLETED, event)]
      case 'retrying':
        return [this.fault(TaskState.TASK_STATE_WORKING, event)]
      case 'failed':
      case 'cancelled':
      case 'dead':
        return [this.fault(stateOfEnd(event.type, event.error), event)]
      default:
        return []
    }
  }

  private fault (state: TaskState, event: TaskEvent & { error: ReachError }): StreamResponse {
    const { error } = event
    return this.enter(state, event, { parts: toParts(`${error.code}: ${error.message}`), metadata: JSON.parse(toJson({ error })) })
  }

  private enter (state: TaskState, { at, index }: TaskEvent, said?: Partial<Message>): StreamResponse {
    const { id: taskId, contextId } = this.about
    const message = said && { ...Message.fromJSON({ messageId: `${taskId}-${index}`, taskId, contextId, role: Role.ROLE_AGENT }), ...said }
    this.status = { state, message, timestamp: new Date(at).toISOString() }
    return { payload: { $case: 'statusUpdate', value: { taskId, contextId, status: this.status, metadata: undefined } } }
  }

  private add (value: unknown, lastChunk: boolean): StreamResponse[] {
    const { id: taskId, contextId } = this.about
    return toArtifacts(value, RESULT).map(artifact => {
      const held = this.artifacts.get(artifact.artifactId)
      if (held === undefined) { this.artifacts.set(artifact.artifactId, { ...artifact, parts: [] }) }
      for (const part of artifact.parts) { this.artifacts.get(artifact.artifactId)?.parts.push(part) }
      return { payload: { $case: 'artifactUpdate', value: { taskId, contextId, artifact, append: held !== undefined, lastChunk, metadata: undefined } } }
    })
  }
}
