import { TaskState } from '@a2a-js/sdk'
import { PushNotificationNotSupportedError, RequestMalformedError, TaskNotCancelableError, UnsupportedOperationError } from '@a2a-js/sdk/errors'
import { z } from 'zod'
import { within } from '../../../protocols/clock.ts'
import { SECOND } from '../../../protocols/limits.ts'
import { describeIssues } from '../../providing/schema.ts'
import { card } from './card.ts'
import { inA2aTerms } from './errors.ts'
import { isEnd } from './task-view.ts'
import type { A2aTasks, Opened } from './tasks.ts'
import type { DoorParts } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'
import type { AgentCard, CancelTaskRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse, SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task } from '@a2a-js/sdk'
import type { A2ARequestHandler } from '@a2a-js/sdk/server'

/** How long a cancellation waits for the provider to confirm it. */
const CANCEL_WAIT = 5 * SECOND

const historyLength = z.number().int().nonnegative().optional()
const name = z.string().max(256).refine(text => !text.includes('\0'), 'must hold no NUL')

const sending = z.object({
  message: z.object({
    messageId: z.string().min(1),
    contextId: name,
    parts: z.array(z.object({ content: z.custom(content => content !== undefined, 'must be one of text, data, raw and url') })).min(1)
  }),
  configuration: z.object({ historyLength }).optional()
})
const getting = z.object({ id: name.min(1), historyLength })
const listing = z.object({
  contextId: name,
  status: z.number().nonnegative('must be a task state'),
  pageSize: z.number().int().min(1).max(100).default(50),
  pageToken: z.string().regex(/^(\d{1,15}-\w+)?$/, 'must be a nextPageToken'),
  statusTimestampAfter: z.iso.datetime({ offset: true }).optional(),
  historyLength
})

function checked<Shape extends z.ZodType> (shape: Shape, params: unknown): z.output<Shape> {
  const { data, error } = shape.safeParse(params)
  if (error !== undefined) { throw new RequestMalformedError(`${describeIssues('params', error.issues).text}.`) }
  return data
}

function trimmed (task: Task, length: number | undefined): Task {
  return length === 0 ? { ...task, history: [] } : task
}

async function * follow ({ task, view }: Opened, signal: AbortSignal): AsyncGenerator<StreamResponse, void, undefined> {
  try {
    for await (const event of task.events({ from: view.seen, signal })) { yield * view.take(event) }
  } catch (err) {
    inA2aTerms(signal.aborted ? signal.reason : err)
  }
}

async function ended (opened: Opened, signal: AbortSignal): Promise<void> {
  const updates = follow(opened, signal)
  for (let isDone = false; !isDone;) { isDone = (await updates.next()).done === true }
}

async function noPush (): Promise<never> {
  throw new PushNotificationNotSupportedError('this gateway sends no push notifications. Subscribe to the task, or poll it.')
}

/** A2A's operations, for one request. A client that leaves ends its wait, and never its task. */
export class Requests implements A2ARequestHandler {
  readonly createTaskPushNotificationConfig = noPush
  readonly getTaskPushNotificationConfig = noPush
  readonly listTaskPushNotificationConfigs = noPush
  readonly deleteTaskPushNotificationConfig = noPush

  constructor (private readonly parts: DoorParts, private readonly tasks: A2aTasks, private readonly visit: Visit, private readonly signal: AbortSignal) {}

  async getAgentCard (): Promise<AgentCard> {
    return card(this.parts.agent.name, this.visit.base, [])
  }

  async getAuthenticatedExtendedAgentCard (): Promise<AgentCard> {
    return card(this.parts.agent.name, this.visit.base, await this.visit.caller.capabilities().catch(inA2aTerms))
  }

  async sendMessage (request: SendMessageRequest): Promise<Task> {
    const opened = await this.submit(request)
    if (request.configuration?.returnImmediately !== true) { await ended(opened, this.signal) }
    return trimmed(opened.view.task, request.configuration?.historyLength)
  }

  async * sendMessageStream (request: SendMessageRequest): AsyncGenerator<StreamResponse, void, undefined> {
    yield * this.stream(await this.submit(request), request.configuration?.historyLength)
  }

  async * resubscribe (request: SubscribeToTaskRequest): AsyncGenerator<StreamResponse, void, undefined> {
    const opened = await this.open(request)
    if (isEnd(opened.view.status.state)) { throw new UnsupportedOperationError(`task ${request.id} has ended, so there is nothing to subscribe to. Get it instead.`) }
    yield * this.stream(opened, undefined)
  }

  async getTask (request: GetTaskRequest): Promise<Task> {
    return trimmed((await this.open(request)).view.task, request.historyLength)
  }

  async cancelTask (request: CancelTaskRequest): Promise<Task> {
    const opened = await this.open(request)
    await opened.task.cancel().catch(inA2aTerms)
    // A provider that is away confirms later, and the task is as it was until then.
    await within(this.parts.clock, CANCEL_WAIT, this.signal, async signal => ended(opened, signal)).catch(() => {})
    const { state } = opened.view.status
    if (isEnd(state) && state !== TaskState.TASK_STATE_CANCELED) { throw new TaskNotCancelableError(`task ${request.id} has already ended.`) }
    return opened.view.task
  }

  async listTasks (request: ListTasksRequest): Promise<ListTasksResponse> {
    const { contextId, status, pageSize, pageToken, statusTimestampAfter } = checked(listing, request)
    const filter = {
      context: contextId === '' ? undefined : contextId,
      state: status === TaskState.TASK_STATE_UNSPECIFIED ? undefined : status,
      since: statusTimestampAfter === undefined ? undefined : Date.parse(statusTimestampAfter)
    }
    const [updated, id] = pageToken.split('-')
    const { views, total, last } = await this.tasks.list(this.visit.caller, filter, pageToken === '' ? undefined : { updated: Number(updated), id }, pageSize).catch(inA2aTerms)
    return {
      tasks: views.map(({ task }) => trimmed(request.includeArtifacts === true ? task : { ...task, artifacts: [] }, request.historyLength)),
      nextPageToken: last === undefined ? '' : `${Math.floor(last.updated)}-${last.id}`,
      pageSize,
      totalSize: total
    }
  }

  private async open (request: { id: string }): Promise<Opened> {
    return this.tasks.get(this.visit.caller, checked(getting, request).id).catch(inA2aTerms)
  }

  private async submit (request: SendMessageRequest): Promise<Opened> {
    checked(sending, request)
    const message = request.message as NonNullable<typeof request.message>
    if (request.configuration?.taskPushNotificationConfig !== undefined) { await noPush() }
    if (message.taskId !== '') {
      await this.open({ id: message.taskId })
      throw new UnsupportedOperationError(`task ${message.taskId} takes no more messages. Send one with its contextId and no taskId.`)
    }
    return this.tasks.submit(this.visit.caller, message, request, this.signal).catch(inA2aTerms)
  }

  private async * stream (opened: Opened, length: number | undefined): AsyncGenerator<StreamResponse, void, undefined> {
    yield { payload: { $case: 'task', value: trimmed(opened.view.task, length) } }
    yield * follow(opened, this.signal)
  }
}
