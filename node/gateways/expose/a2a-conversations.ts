import { randomUUID } from 'node:crypto'
import { Message, Role, TaskState } from '@a2a-js/sdk'
import { ContentTypeNotSupportedError, RequestMalformedError } from '@a2a-js/sdk/errors'
import { sleep, within } from '../../../protocols/clock.ts'
import { DIAL_TIMEOUT, SECOND } from '../../../protocols/limits.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { BoundedMap } from '../../bounded-map.ts'
import { SKILL, toParts } from '../a2a/convention.ts'
import { Answer } from './a2a-answer.ts'
import { broken } from './failures.ts'
import type { Carried, Keeper } from './upstream.ts'
import type { SendMessageRequest, StreamResponse } from '@a2a-js/sdk'
import type { Client } from '@a2a-js/sdk/client'

const MAX_SESSIONS = 10_000
const FIRST_POLL = 10

interface Target {
  client: Client
  streams: boolean
  skill: string
  keeper: Keeper
}

/** What the agent calls a session, and the task in it that waits for an answer. */
interface Thread {
  contextId: string
  taskId?: string
  statusId?: string
}

interface Turn {
  answer: Answer
  /** Of its session. */
  key?: string
  thread?: Thread
}

/** An agent that cannot stream is polled, so that its task's id is known, and the task can be cancelled. */
async function * eventsOf ({ client, streams, keeper }: Target, request: SendMessageRequest, { signal, trace }: Carried): AsyncGenerator<StreamResponse['payload']> {
  const options = { signal, serviceParameters: trace }
  if (streams) {
    for await (const { payload } of client.sendMessageStream(request, options)) { yield payload }
    return
  }
  let value = await client.sendMessage({ ...request, configuration: { acceptedOutputModes: [], taskPushNotificationConfig: undefined, returnImmediately: true } }, options)
  if ('messageId' in value) {
    yield { $case: 'message', value }
    return
  }
  for (let wait = FIRST_POLL; ; wait = Math.min(SECOND, wait * 1.5)) {
    yield { $case: 'task', value }
    await sleep(keeper.clock, wait, signal)
    value = await client.getTask({ id: value.id, tenant: '', historyLength: 0 }, options)
  }
}

function failure (err: unknown, { taskId }: Answer): unknown {
  if ([err, (err as Error).cause].some(one => one instanceof RequestMalformedError || one instanceof ContentTypeNotSupportedError)) { return new ReachError('INVALID_INPUT', (err as Error).message) }
  // The SDK's error has no class of its own, and advises an option that a user cannot set.
  if (messageOf(err).includes('maxEventSizeBytes')) { return new ReachError('TOO_LARGE', 'the upstream sent more than 4 MiB in one event. Have it send a large result in parts.') }
  // Once there is a task, a poll that cannot be sent no longer means that nothing ran.
  if (err instanceof ReachError && err.retryable && taskId !== '') { return new ReachError('OUTCOME_UNKNOWN', err.message, { details: { taskId } }) }
  return err instanceof TypeError ? broken(err, true) : err
}

async function * resumed (first: unknown, rest: AsyncGenerator<unknown>): AsyncGenerator<unknown> {
  try {
    yield first
    yield * rest
  } finally {
    await rest.return(undefined)
  }
}

/** Sends calls to an A2A agent as messages. Those of one session share a context. */
export class Conversations {
  private readonly threads = new BoundedMap<string, Thread>(MAX_SESSIONS)

  constructor (private readonly stream?: boolean) {}

  /** Resolves to the answer, or to its chunks as soon as it proves to have any. */
  async send (target: Target, input: unknown, carried: Carried): Promise<unknown> {
    const { session, caller, progress } = carried
    const key = session && JSON.stringify([session.owner ?? caller.id, session.id])
    const thread = key === undefined ? undefined : this.threads.get(key)
    const answer = new Answer(progress, this.stream, thread?.statusId)
    const chunks = this.follow(target, input, carried, { answer, key, thread })
    const first = await chunks.next()
    if (first.done !== true) { return resumed(first.value, chunks) }
    return this.stream === true ? chunks : answer.whole
  }

  private async * follow (target: Target, input: unknown, carried: Carried, { answer, key, thread }: Turn): AsyncGenerator<unknown> {
    const { client, skill, keeper } = target
    const message = { ...Message.fromJSON({ messageId: randomUUID(), ...thread }), role: Role.ROLE_USER, parts: toParts(input), metadata: { [SKILL]: skill } }
    try {
      for await (const event of eventsOf(target, { message, tenant: '', configuration: undefined, metadata: undefined }, carried)) {
        yield * answer.take(event)
        if (answer.isOver) { break }
      }
      answer.check()
    } catch (err) {
      const error = failure(err, answer)
      if (error instanceof ReachError && error.code === 'UNAVAILABLE') { keeper.check() }
      throw error
    } finally {
      const { taskId, contextId, state, statusId } = answer
      const asks = state === TaskState.TASK_STATE_INPUT_REQUIRED
      if (key !== undefined && (contextId !== '' || thread !== undefined)) { this.threads.set(key, { contextId: contextId || (thread?.contextId ?? ''), ...asks && { taskId, statusId } }) }
      // Nobody is left to read its result, or to answer its question.
      if (taskId !== '' && (asks ? key === undefined : !answer.isOver)) {
        await within(keeper.clock, DIAL_TIMEOUT, undefined, async signal => client.cancelTask({ id: taskId, tenant: '', metadata: undefined }, { signal, serviceParameters: carried.trace })).catch(() => {})
      }
    }
  }
}
