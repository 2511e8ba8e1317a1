import { Message, TaskState } from '@a2a-js/sdk'
import { RequestMalformedError, TaskNotFoundError } from '@a2a-js/sdk/errors'
import { quote } from '../../../protocols/field-path.ts'
import { HOUR, KiB } from '../../../protocols/limits.ts'
import { ReachError, codeOf } from '../../../protocols/reach-error.ts'
import { TASK_LIFE } from '../../../protocols/task.ts'
import { digest } from '../../tasks/digest.ts'
import { SKILL } from './convention.ts'
import { readMessage, readMetadata } from './input.ts'
import { Register } from './register.ts'
import { TaskView } from './task-view.ts'
import type { Entry, Filter, Mark } from './register.ts'
import type { Task } from '../../index.ts'
import type { Caller } from '../core/caller.ts'
import type { DoorParts } from '../core/door.ts'
import type { SendMessageRequest } from '@a2a-js/sdk'

/** A longer message is left out of its task's history, and so is not stored twice. */
const MAX_HISTORY = 64 * KiB
const REVIEW_PAGE = 500

/** A task, and all that has happened to it so far. */
export interface Opened {
  task: Task
  view: TaskView
}

function ifUnknown (err: unknown): undefined {
  if (err instanceof ReachError && err.details.reason === 'unknown task') { return undefined }
  throw err
}

async function catchUp (task: Task, view: TaskView): Promise<TaskView> {
  try {
    // The events that are stored come whatever the signal says. It ends the wait for the next.
    for await (const event of task.events({ signal: AbortSignal.abort() })) { view.take(event) }
  } catch (err) {
    if (codeOf(err) !== 'CANCELLED') { throw err }
  }
  return view
}

/** A2A's tasks are the agent's durable tasks. Each caller has its own. */
export class A2aTasks {
  private readonly register: Register
  private prunedAt = -Infinity

  constructor (private readonly parts: DoorParts) {
    this.register = new Register(parts.agent)
  }

  /** A message that was sent before opens its first task. */
  async submit (caller: Caller, message: Message, request: SendMessageRequest, signal: AbortSignal): Promise<Opened> {
    const { named, metadata } = readMetadata(request)
    const [ref, content] = [digest('a2a', caller.id, message.messageId), digest(message.parts, named)]
    const first = await this.register.find(caller.id, 'ref', ref)
    const opened = first && await this.open(caller, first)
    if (opened !== undefined) {
      if (first?.content === content) { return opened }
      throw new RequestMalformedError(`the messageId ${quote(message.messageId)} was used for another message. Give each its own.`)
    }
    const { capability, input } = await readMessage(caller, message, request, signal)
    const context = message.contextId === '' ? ref : message.contextId
    const task = await caller.submit(capability, input, { ref, session: context, metadata })
    const said = JSON.stringify(Message.toJSON({ ...message, taskId: task.id, contextId: context }))
    const entry = { id: task.id, owner: caller.id, ref, content, context, message: said.length > MAX_HISTORY ? null : said, state: TaskState.TASK_STATE_SUBMITTED, updated: this.parts.clock.now() }
    await this.register.add(entry)
    this.prune()
    return this.view(task, entry)
  }

  async get (caller: Caller, id: string): Promise<Opened> {
    const entry = await this.register.find(caller.id, 'id', id)
    const opened = entry && await this.open(caller, entry)
    if (opened === undefined) { throw new TaskNotFoundError(`this caller has no task ${quote(id)}. A task is kept for 3 days after it ends.`) }
    return opened
  }

  /** `last` is where the next page starts, if there is one. */
  async list (caller: Caller, filter: Omit<Filter, 'owner'>, after: Omit<Mark, 'state'> | undefined, size: number): Promise<{ views: TaskView[], total: number, last?: Mark }> {
    await this.review(caller.id)
    const { entries, total } = await this.register.page({ ...filter, owner: caller.id }, after, size + 1)
    const opened = await Promise.all(entries.slice(0, size).map(async entry => this.open(caller, entry)))
    return { views: opened.flatMap(one => one?.view ?? []), total, last: entries.length > size ? entries[size - 1] : undefined }
  }

  private async open (caller: Caller, entry: Entry): Promise<Opened | undefined> {
    const task = await caller.task(entry.id).catch(ifUnknown)
    if (task !== undefined) { return this.view(task, entry) }
    await this.register.remove(entry.id)
    return undefined
  }

  private async view (task: Task, { id, context, message }: Pick<Entry, 'id' | 'context' | 'message'>): Promise<Opened> {
    const history = message === null ? [] : [Message.fromJSON(JSON.parse(message))]
    return { task, view: await catchUp(task, new TaskView({ id, contextId: context, history, metadata: { [SKILL]: task.capability } })) }
  }

  /** Brings the register up to date with the tasks, and drops the entries of those that the agent no longer keeps. */
  private async review (owner?: string): Promise<void> {
    const { agent, clock } = this.parts
    for (let after: string | undefined = ''; after !== undefined;) {
      const marks: Mark[] = await this.register.doubtful(owner, clock.now() - TASK_LIFE, after, REVIEW_PAGE)
      await Promise.all(marks.map(async ({ id, state, updated }) => {
        const task = await agent.task(id).catch(ifUnknown)
        if (task === undefined) { return this.register.remove(id) }
        const { status } = (await this.view(task, { id, context: '', message: null })).view
        const now = { id, state: status.state, updated: Date.parse(String(status.timestamp)) }
        if (now.state !== state || now.updated !== updated) { await this.register.mark(now) }
      }))
      after = marks.at(REVIEW_PAGE - 1)?.id
    }
  }

  private prune (): void {
    const now = this.parts.clock.monotonic()
    if (now - this.prunedAt < HOUR) { return }
    this.prunedAt = now
    // What is left is pruned next time, and a store that fails is reported by the requests that need it.
    this.review().catch(() => {})
  }
}
