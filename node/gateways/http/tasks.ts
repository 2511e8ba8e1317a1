import { z } from 'zod'
import { ReachError } from '../../../protocols/reach-error.ts'
import { TASK_STATES } from '../../../protocols/task.ts'
import { valueReply } from '../core/failure.ts'
import { viewTask } from '../core/task-view.ts'
import { CONTEXT, IDEMPOTENCY_KEY, count, route, text } from './route.ts'
import type { Route } from './route.ts'

const SUBMIT = {
  ...CONTEXT,
  order: text('Tasks that share one run in the order submitted.'),
  ref: text('Submitting it again gives the same task.'),
  callback: text('A capability that is sent the outcome.')
}

const LIST = {
  state: z.enum([...TASK_STATES, 'unfinished']).optional(),
  capability: text('Only the tasks for this.'),
  limit: count('Default: 100. At most 1,000.'),
  before: text('A task\'s id: the list goes on from there.')
}

export const TASKS: Route[] = [
  route({ method: 'POST', path: '/v1/tasks/{id}', summary: 'Submit a durable task. Here the path names the capability, and the body is its input.', answers: 202, headers: [IDEMPOTENCY_KEY] }, SUBMIT, async ({ visit, name, query }) => {
    // The header's specification quotes the key, and most clients do not.
    const once = visit.header('idempotency-key')?.replace(/^"(.*)"$/, '$1')
    const task = await visit.caller.submit(name, visit.json(), { ...query, once })
    const reply = valueReply(await viewTask(task), 202)
    reply.headers.location = `${visit.base}/v1/tasks/${task.id}`
    return reply
  }),

  route({ method: 'GET', path: '/v1/tasks', summary: 'This caller\'s tasks, by falling id.' }, LIST, async ({ visit, query }) => valueReply(await visit.caller.tasks(query))),

  route({ method: 'GET', path: '/v1/tasks/{id}', summary: 'A task\'s state, and its outcome once it has ended.' }, {}, async ({ visit, name }) => valueReply(await viewTask(await visit.caller.task(name)))),

  route({ method: 'DELETE', path: '/v1/tasks/{id}', summary: 'Cancel a task.', answers: 202 }, {}, async ({ visit, name }) => {
    const task = await visit.caller.task(name)
    await task.cancel()
    return valueReply(await viewTask(task), 202)
  }),

  route({ method: 'GET', path: '/v1/tasks/{id}/result', summary: 'Wait for a task, and reply as a call would.' }, {}, async ({ visit, name }) => (
    valueReply(await (await visit.caller.task(name)).result({ signal: visit.signal }))
  )),

  route({ method: 'GET', path: '/v1/tasks/{id}/events', summary: 'A task\'s events, from the first, until it ends.', answers: 'events' }, {}, async ({ visit, name, feeds }) => {
    const task = await visit.caller.task(name)
    const last = visit.header('last-event-id') ?? ''
    if (last === 'end') { return { status: 204, headers: {} } }
    if (!/^\d{0,15}$/.test(last)) { throw new ReachError('INVALID_INPUT', 'the Last-Event-ID is not that of a task\'s event, which is a number.') }
    return feeds.open(visit, {
      isDurable: true,
      isEndless: true,
      async run ({ signal, send, ready }) {
        ready()
        for await (const event of task.events({ from: last === '' ? 0 : Number(last) + 1, signal })) { await send(event.type, event, String(event.index)) }
      }
    })
  })
]
