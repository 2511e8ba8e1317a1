import { TaskState, taskStateToJSON } from '@a2a-js/sdk'
import { MAX_VALUE_BYTES } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { toJson } from '../../json.ts'
import { fromArtifacts, fromParts } from '../a2a/convention.ts'
import { tooLarge } from './confined-fetch.ts'
import { cut } from './failures.ts'
import type { Artifact, Message, StreamResponse, TaskArtifactUpdateEvent, TaskStatus } from '@a2a-js/sdk'

const UNDER_WAY = new Set([TaskState.TASK_STATE_UNSPECIFIED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING])

/** Builds an agent's answer from its events. It does no I/O. */
export class Answer {
  taskId = ''
  contextId = ''
  state = TaskState.TASK_STATE_UNSPECIFIED
  /** Those that have not been passed on as chunks. */
  private artifacts = new Map<string, Artifact>()
  private held = 0
  private said?: Message
  /** Tells one status from the next. */
  statusId?: string
  private chunks = 0
  private isStream: boolean

  /** With `stream` unset, the first chunk that is appended to another makes a stream of the answer. `answered` is the status that the message replies to. */
  constructor (private readonly progress: (value: unknown) => void, private readonly stream?: boolean, private readonly answered?: string) {
    this.isStream = stream === true
  }

  get isOver (): boolean {
    return !UNDER_WAY.has(this.state)
  }

  /** The artifacts, or else the agent's last words. */
  get whole (): unknown {
    return this.artifacts.size > 0 ? fromArtifacts([...this.artifacts.values()]) : fromParts(this.said?.parts ?? [])
  }

  /** Returns the chunks that are ready. */
  take (event: StreamResponse['payload']): unknown[] {
    if (event === undefined) { return [] }
    this.contextId = event.value.contextId || this.contextId
    this.taskId = (event.$case === 'task' ? event.value.id : event.value.taskId) || this.taskId
    if (event.$case === 'message') {
      this.note({ state: TaskState.TASK_STATE_COMPLETED, message: event.value, timestamp: undefined })
    } else if (event.$case === 'artifactUpdate') {
      this.add(event.value)
    } else {
      // A task is a snapshot: it repeats what was sent before.
      if (event.$case === 'task' && this.chunks === 0 && event.value.artifacts.length > 0) { this.artifacts = new Map(event.value.artifacts.map(one => [one.artifactId, one])) }
      const { status } = event.value
      this.statusId = `${status?.state} ${status?.timestamp} ${status?.message?.messageId}`
      if (event.$case !== 'task' || this.statusId !== this.answered) { this.note(status) }
    }
    const isComplete = this.state === TaskState.TASK_STATE_COMPLETED
    if (!this.isStream || !(isComplete || event.$case === 'artifactUpdate')) { return [] }
    const ready = (this.chunks + this.artifacts.size === 0 ? [this.whole] : [...this.artifacts.values()].map(one => fromArtifacts([one]))).filter(chunk => chunk !== undefined)
    this.chunks += ready.length
    this.artifacts.clear()
    this.held = 0
    return ready
  }

  /** Throws unless the task was completed. */
  check (): void {
    const { state, taskId } = this
    if (state === TaskState.TASK_STATE_COMPLETED) { return }
    if (!this.isOver) { throw cut('its stream ended before its task did', { taskId }) }
    const name = taskStateToJSON(state).replace('TASK_STATE_', '').replace('_', '-').toLowerCase()
    const said = fromParts(this.said?.parts ?? [])
    const words = said === undefined ? '.' : `: ${typeof said === 'string' ? said : toJson(said)}`
    const what = state === TaskState.TASK_STATE_INPUT_REQUIRED ? 'the A2A agent needs more input, which the next call of the same session gives' : `the A2A task ended as ${name}`
    throw new ReachError(state === TaskState.TASK_STATE_AUTH_REQUIRED ? 'DENIED' : 'HANDLER_FAILED', what + words, {
      details: { state: name, taskId, ...said === undefined ? {} : { message: said }, ...state === TaskState.TASK_STATE_FAILED ? {} : { expected: true } }
    })
  }

  private note (status: TaskStatus | undefined): void {
    if (status === undefined) { return }
    const isNew = status.message !== undefined && status.message.messageId !== this.said?.messageId
    this.state = status.state
    this.said = status.message
    if (isNew && !this.isOver) { this.progress(fromParts(this.said?.parts ?? [])) }
  }

  private add ({ artifact, append }: TaskArtifactUpdateEvent): void {
    if (artifact === undefined) { return }
    this.held += artifact.parts.reduce((sum, { content }) => sum + toJson(content?.value).length, 0)
    if (this.held > MAX_VALUE_BYTES) { throw tooLarge() }
    const before = append ? this.artifacts.get(artifact.artifactId) : undefined
    this.isStream ||= append && this.stream === undefined
    if (before === undefined || this.isStream) {
      this.artifacts.set(before === undefined ? artifact.artifactId : `${artifact.artifactId} appended`, artifact)
    } else {
      for (const part of artifact.parts) { before.parts.push(part) }
    }
  }
}
