import { CancelTaskRequest, GetTaskRequest, ListTasksRequest, SendMessageRequest, SubscribeToTaskRequest, TaskState } from '@a2a-js/sdk'
import { PushNotificationNotSupportedError, RequestMalformedError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from '@a2a-js/sdk/errors'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { fromArtifacts, fromParts } from '../../../node/gateways/a2a/convention.ts'
import { Register } from '../../../node/gateways/a2a/register.ts'
import { DAY } from '../../../protocols/limits.ts'
import { BINDINGS, a2aClient, a2aMessage } from '../../fixtures/a2a-client.ts'
import { testGateway } from '../../fixtures/gateway.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { collect, range, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import type { Agent } from '../../../node/index.ts'
import type { TestGateway } from '../../fixtures/gateway.ts'
import type { StreamResponse, Task } from '@a2a-js/sdk'
import type { Client } from '@a2a-js/sdk/client'

const { TASK_STATE_COMPLETED: COMPLETED, TASK_STATE_WORKING: WORKING, TASK_STATE_CANCELED: CANCELED, TASK_STATE_FAILED: FAILED, TASK_STATE_REJECTED: REJECTED } = TaskState

const send = async (client: Client, ...message: Parameters<typeof a2aMessage>): Promise<Task> => await client.sendMessage(a2aMessage(...message)) as Task
const get = async (client: Client, id: string): Promise<Task> => client.getTask(GetTaskRequest.fromJSON({ id }))
const outcome = ({ status, artifacts }: Task): unknown[] => [status?.state, fromArtifacts(artifacts)]

function gist ({ payload }: StreamResponse): unknown[] {
  if (payload?.$case === 'artifactUpdate') { return [payload.value.append ? 'append' : 'artifact', fromParts(payload.value.artifact?.parts ?? [])] }
  return payload?.$case === 'statusUpdate' ? [payload.value.status?.state, fromParts(payload.value.status?.message?.parts ?? [])] : [payload?.$case]
}

describe('the A2A door', () => {
  const network = new TestNetwork()
  let provider: Agent, gateway: TestGateway
  let runs = 0

  before(async () => {
    await network.startHub()
    provider = await network.agent('provider')
    gateway = await testGateway(network, { callers: ['ann', 'bob'].map(name => ({ name, token: name, call: ['echo', 'whose'] })).concat({ name: 'cat', token: 'cat', call: ['echo'] }) })
    await Promise.all([
      provider.provide('weather.query', { description: 'Current weather and forecast for a city', examples: ['will it rain'], input: z.object({ city: z.string() }) }, ({ city }) => ({ city, sky: 'clear' })),
      provider.provide('echo', input => input),
      provider.provide('count', () => ++runs),
      provider.provide('whose', (_, ctx) => ctx.session?.id),
      provider.provide('break', () => { throw new Error('out of ink') })
    ])
  })

  after(async () => network.stop())

  it('shows its skills only to those with a token, and to each its own', async () => {
    const skills = async (response: Promise<Response>): Promise<string[]> => (await (await response).json()).skills.map(({ id }: { id: string }) => id)
    const path = '/.well-known/agent-card.json'
    expect(await skills(fetch(gateway.url + path))).to.deep.equal([])
    expect(await skills(gateway.send(path, { token: 'ann' }))).to.deep.equal(['echo', 'whose'])
    expect([(await gateway.send(path, { token: 'wrong' })).status, (await fetch(`${gateway.url}/a2a/tasks`)).status]).to.deep.equal([401, 401])
  })

  Object.entries(BINDINGS).forEach(([binding, Binding]) => {
    describe(`over ${binding}`, () => {
      let client: Client

      before(async () => { client = await a2aClient(gateway, Binding) })

      it('has capabilities as the skills of its card', async () => {
        expect((await client.getAgentCard()).skills.find(({ id }) => id === 'weather.query')).to.deep.include({ description: 'Current weather and forecast for a city', examples: ['will it rain'] })
      })

      it('finds the skill by its id or by the text, and the input in data or in text', async () => {
        const clear = [COMPLETED, { city: 'Oslo', sky: 'clear' }]
        for (const parts of [[{ data: { city: 'Oslo' } }], [{ text: 'Oslo' }], [{ text: '{"city": "Oslo"}' }]]) { expect(outcome(await send(client, 'weather.query', parts))).to.deep.equal(clear) }
        expect(outcome(await send(client, undefined, [{ text: 'weather forecast for a city' }, { data: { city: 'Oslo' } }]))).to.deep.equal(clear)
        const parts = [{ raw: 'AAAA', filename: 'a.png', mediaType: 'image/png' }]
        expect(outcome(await send(client, 'echo', parts))).to.deep.equal([COMPLETED, { parts }])
      })

      it('takes the skill under the other names that clients give it', async () => {
        for (const key of ['skillId', 'skill_id', 'capability']) {
          expect(outcome(await send(client, undefined, [{ text: 'weather forecast' }], { metadata: { [key]: 'echo' } }))).to.deep.equal([COMPLETED, 'weather forecast'])
        }
      })

      it('does not take the sentence that chose a skill for one of its fields', async () => {
        await expect(send(client, undefined, [{ text: 'weather forecast for a city' }])).to.eventually.be.rejectedWith(RequestMalformedError, 'takes "city"')
      })

      it('fails a task with the reason, and rejects one whose input does not fit', async () => {
        const [broken, unfit] = [await send(client, 'break', [{ text: 'go' }]), await send(client, 'weather.query', [{ data: { city: 7 } }])]
        expect([broken.status?.state, unfit.status?.state]).to.deep.equal([FAILED, REJECTED])
        expect(fromParts(broken.status?.message?.parts ?? [])).to.include('out of ink')
        expect(unfit.status?.message?.metadata?.error.code).to.equal('INVALID_INPUT')
      })

      it('refuses what it cannot do with A2A\'s own errors', async () => {
        const { id } = await send(client, 'echo', [{ text: 'hi' }])
        await expect(send(client, 'ecko', [{ text: 'hi' }])).to.eventually.be.rejectedWith(RequestMalformedError, 'nobody provides the skill "ecko"')
        await expect(send(client, undefined, [{ text: 'zzz' }])).to.eventually.be.rejectedWith(RequestMalformedError, 'not clear which skill')
        await expect(send(client, 'echo', [])).to.eventually.be.rejectedWith(RequestMalformedError, 'parts')
        await expect(send(client, 'echo', [{ text: 'more' }], { taskId: id })).to.eventually.be.rejectedWith(UnsupportedOperationError)
        await expect(get(client, 'nothing')).to.eventually.be.rejectedWith(TaskNotFoundError)
        await expect(client.cancelTask(CancelTaskRequest.fromJSON({ id }))).to.eventually.be.rejectedWith(TaskNotCancelableError)
        await expect(collect(client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id })))).to.eventually.be.rejectedWith(UnsupportedOperationError)
        await expect(client.transport.getTaskPushNotificationConfig({ taskId: id, id: 'a', tenant: '' }, { serviceParameters: { 'A2A-Version': '1.0' } })).to.eventually.be.rejectedWith(PushNotificationNotSupportedError)
      })

      it('runs a repeated message once, and refuses its id for another', async () => {
        const [before, messageId] = [runs, `once-${binding}`]
        const again = async (text = 'go'): Promise<Task> => send(client, 'count', [{ text }], { messageId })
        const tasks = [...await Promise.all(range(4).map(async () => again())), await again()]
        expect(new Set(tasks.map(({ id, contextId }) => id + contextId)).size).to.equal(1)
        expect([runs, ...outcome(tasks[4])]).to.deep.equal([before + 1, COMPLETED, before + 1])
        await expect(again('stop')).to.eventually.be.rejectedWith(RequestMalformedError, 'another message')
      })

      it('streams progress and items, and goes on when the stream is dropped', async () => {
        const [first, second, drop] = [Promise.withResolvers<void>(), Promise.withResolvers<void>(), new AbortController()]
        await provider.provide(`write-${binding}`, async function * (_, ctx) {
          await first.promise
          ctx.progress('thinking')
          yield 'Hello'
          await second.promise
          yield ', world'
        })
        const stream = client.sendMessageStream(a2aMessage(`write-${binding}`, [{ text: 'go' }]), { signal: drop.signal })
        const { id } = (await stream.next()).value?.payload?.value as Task
        first.resolve()
        const heard: unknown[][] = []
        while (heard.at(-1)?.[0] !== 'artifact') { heard.push(gist((await stream.next()).value as StreamResponse)) }
        expect(heard.slice(-2)).to.deep.equal([[WORKING, 'thinking'], ['artifact', 'Hello']])
        drop.abort()

        const resumed = client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))
        expect(outcome((await resumed.next()).value?.payload?.value as Task)).to.deep.equal([WORKING, 'Hello'])
        second.resolve()
        expect((await collect(resumed)).map(gist)).to.deep.equal([['append', ', world'], [COMPLETED, undefined]])
        expect(outcome(await get(client, id))).to.deep.equal([COMPLETED, 'Hello, world'])
      })

      it('cancels a running task', async () => {
        const held = new HeldHandler()
        await provider.provide(`slow-${binding}`, held.handler)
        const { id } = await send(client, `slow-${binding}`, [{ text: 'go' }], { returnImmediately: true })
        await held.started()
        await client.cancelTask(CancelTaskRequest.fromJSON({ id }))
        expect((await held.aborted()).code).to.equal('CANCELLED')
        await until(async () => (await get(client, id)).status?.state === CANCELED)
        held.release()
      })

      it('lists tasks by context and state, the latest first, in pages', async () => {
        const contextId = `listed-${binding}`
        const tasks: Task[] = []
        for (const skill of ['echo', 'break', 'echo', 'echo']) { tasks.unshift(await send(client, skill, [{ text: 'hi' }], { contextId })) }
        const list = async (query: object): ReturnType<Client['listTasks']> => client.listTasks(ListTasksRequest.fromJSON({ contextId, ...query }))
        const first = await list({ pageSize: 3 })
        const rest = await list({ pageSize: 3, pageToken: first.nextPageToken, includeArtifacts: true, historyLength: 0 })
        expect([...first.tasks, ...rest.tasks].map(({ id }) => id)).to.deep.equal(tasks.map(({ id }) => id))
        expect([first.totalSize, rest.nextPageToken, first.tasks[0].artifacts, first.tasks[0].history.length, rest.tasks[0].history]).to.deep.equal([4, '', [], 1, []])
        expect(outcome(rest.tasks[0])).to.deep.equal([COMPLETED, 'hi'])
        expect((await list({ status: 'TASK_STATE_FAILED' })).tasks.map(({ id }) => id)).to.deep.equal([tasks[2].id])
        expect((await list({ statusTimestampAfter: new Date(Date.now() + DAY).toISOString() })).totalSize).to.equal(0)
      })
    })
  })

  it('keeps the tasks, messages and contexts of callers apart', async () => {
    const [ann, bob] = await Promise.all(['ann', 'bob'].map(async token => a2aClient({ ...gateway, token }, BINDINGS.REST)))
    const [hers, his] = await Promise.all([ann, bob].map(async client => send(client, 'whose', [{ text: 'hi' }], { messageId: 'same', contextId: 'same' })))
    expect(fromArtifacts(hers.artifacts)).to.be.a('string').and.not.equal(fromArtifacts(his.artifacts))
    await expect(get(bob, hers.id)).to.eventually.be.rejectedWith(TaskNotFoundError)
    await expect(bob.cancelTask(CancelTaskRequest.fromJSON({ id: hers.id }))).to.eventually.be.rejectedWith(TaskNotFoundError)
    expect((await bob.listTasks(ListTasksRequest.fromJSON({}))).tasks.map(({ id }) => id)).to.deep.equal([his.id])
    await expect(send(ann, 'count', [{ text: 'go' }])).to.eventually.be.rejected.with.property('statusCode', 403)
  })

  it('gives data that names no skill to a caller\'s only one', async () => {
    const json = { message: { messageId: 'only', role: 'ROLE_USER', parts: [{ data: { a: 1 } }] } }
    const [sole, several] = await Promise.all(['cat', 'ann'].map(async token => gateway.send('/a2a/message:send', { json, token, headers: { 'a2a-version': '1.0' } })))
    expect([(await sole.json()).task.artifacts[0].parts[0].data, several.status]).to.deep.equal([{ a: 1 }, 400])
  })

  it('names the header that a request with no version lacks', async () => {
    const response = await gateway.send('/a2a', { json: { jsonrpc: '2.0', id: 7, method: 'ListTasks', params: {} } })
    expect(await response.text()).to.include('A2A-Version: 1.0')
  })

  it('answers bad JSON with 400, and another version with A2A\'s error', async () => {
    for (const path of ['/a2a', '/a2a/message:send']) { expect((await gateway.send(path, { method: 'POST', body: '{' })).status).to.equal(400) }
    expect((await gateway.send('/a2a/message:send', { json: 5 })).status).to.equal(400)
    const old = await gateway.send('/a2a', { json: { jsonrpc: '2.0', id: 7, method: 'tasks/get', params: {} }, headers: { 'a2a-version': '0.3' } })
    expect(await old.json()).to.nested.include({ id: 7, 'error.code': -32009 })
  })

  it('keeps a silent stream alive, and drops what it knows of tasks that the agent no longer keeps', async () => {
    const [clock, register] = [new SteppedClock(network.platform.clock), new Register(gateway.agent)]
    await register.add({ id: 'dgone', owner: '', ref: 'r', content: '', context: 'c', message: null, state: COMPLETED, updated: Date.now() - 4 * DAY })
    const json = SendMessageRequest.toJSON(a2aMessage('never', [{ text: 'hi' }], { returnImmediately: true }))
    const response = await (await testGateway(network, { agent: gateway.agent }, { clock })).send('/a2a/message:stream', { json, headers: { 'a2a-version': '1.0' } })
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
    expect((await reader?.read())?.value).to.include('TASK_STATE_SUBMITTED')
    clock.step(15_000)
    expect((await reader?.read())?.value).to.match(/^:\n\n/)
    await until(async () => await register.find('', 'id', 'dgone') === undefined)
  })

  it('has a task, and knows its message, after a restart', async () => {
    const first = await testGateway(network, { name: 'restarting' })
    const message = ['later', [{ text: 'hi' }], { messageId: 'm', contextId: 'c', returnImmediately: true }] satisfies Parameters<typeof a2aMessage>
    const before = await a2aClient(first)
    const { id } = await send(before, ...message)
    const stream = before.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))
    await stream.next()
    await Promise.all([expect(collect(stream)).to.eventually.be.rejectedWith('stopped'), first.stop({ grace: Infinity })])

    const client = await a2aClient(await testGateway(network, { name: 'restarting' }))
    expect(await send(client, ...message)).to.include({ id, contextId: 'c' })
    const resumed = client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))
    await resumed.next()
    await provider.provide('later', input => input)
    expect((await collect(resumed)).map(gist).slice(-2)).to.deep.equal([['artifact', 'hi'], [COMPLETED, undefined]])
  })
})
