import { randomUUID } from 'node:crypto'
import { json } from 'node:stream/consumers'
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, formatSSEEvent } from '@a2a-js/sdk'
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore, JsonRpcTransportHandler, ServerCallContext } from '@a2a-js/sdk/server'
import { expect } from 'aegir/chai'
import { expose } from '../../../../node/gateways/index.ts'
import { MiB } from '../../../../protocols/limits.ts'
import { testGateway } from '../../../fixtures/gateway.ts'
import { TestNetwork } from '../../../fixtures/network.ts'
import { collect, failure, until } from '../../../fixtures/outcomes.ts'
import { Upstream, exposing } from '../../../fixtures/upstream.ts'
import type { Agent } from '../../../../node/index.ts'
import type { AgentExecutor } from '@a2a-js/sdk/server'
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http'

const SKILLS = ['greet', 'plan', 'write', 'book', 'fail', 'wait']

function words (text: string, contextId: string): object {
  return { messageId: randomUUID(), role: 'ROLE_AGENT', contextId, parts: [{ text }] }
}

function travelAgent (cancelled: string[]): AgentExecutor {
  const waiting = new Map<string, () => void>()
  return {
    async execute ({ taskId, contextId, task, userMessage: { parts: [{ content }], metadata } }, bus) {
      const status = (state: string, text?: string): void => {
        bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state: `TASK_STATE_${state}`, message: text && words(text, contextId) } })))
      }
      const artifact = (part: object, append = false): void => {
        bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, append, artifact: { artifactId: 'a', parts: [part] } })))
      }
      if (metadata?.skill === 'greet') { bus.publish(AgentEvent.message(Message.fromJSON(words(`hello ${content?.value}`, contextId)))); return }
      bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } })))
      status('WORKING', 'thinking')
      if (metadata?.skill === 'fail') { status('FAILED', 'no flights'); return }
      if (metadata?.skill === 'book' && task === undefined) { status('INPUT_REQUIRED', 'which day?'); return }
      if (metadata?.skill === 'wait') {
        await new Promise<void>(resolve => waiting.set(taskId, resolve))
        status('CANCELED')
        return
      }
      if (metadata?.skill === 'write') { ['a', 'b', 'c'].forEach((text, at) => { artifact({ text }, at > 0) }) } else { artifact({ data: { given: content?.value } }) }
      status('COMPLETED')
    },
    async cancelTask (taskId) {
      cancelled.push(taskId)
      waiting.get(taskId)?.()
    }
  }
}

describe('exposing an A2A agent', () => {
  const network = new TestNetwork()
  let caller: Agent, provider: Agent

  before(async () => {
    await network.startHub();
    [caller, provider] = await Promise.all([network.agent('caller'), network.agent('provider')])
  })

  after(async () => network.stop())

  /** The official server, whose card may name another URL than its own. */
  async function serve (streaming: boolean, name = 'travel', url?: string): Promise<{ a2a: string, cancelled: string[], headers: IncomingHttpHeaders[], replies: ServerResponse[] }> {
    const seen = { cancelled: [] as string[], headers: [] as IncomingHttpHeaders[], replies: [] as ServerResponse[] }
    const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
      if (request.url === '/.well-known/agent-card.json') { response.end(JSON.stringify(AgentCard.toJSON(card))); return }
      seen.headers.push(request.headers)
      seen.replies.push(response)
      const reply = await rpc.handle(await json(request) as Record<string, unknown>, new ServerCallContext({ requestedVersion: '1.0' }))
      if (!(Symbol.asyncIterator in reply)) { response.end(JSON.stringify(reply)); return }
      response.writeHead(200, { 'content-type': 'text/event-stream' })
      for await (const event of reply) { if (!response.writableEnded) { response.write(formatSSEEvent(event)) } }
      response.end()
    }
    const upstream = await Upstream.start(network, (request, response) => { void answer(request, response) })
    const card = AgentCard.fromJSON({
      name,
      capabilities: { streaming },
      supportedInterfaces: [{ url: url ?? `${upstream.url}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
      skills: SKILLS.map(id => ({ id, name: id, description: `It can ${id}`, examples: [`please ${id}`] }))
    })
    const rpc = new JsonRpcTransportHandler(new DefaultRequestHandler(card, new InMemoryTaskStore(), travelAgent(seen.cancelled)))
    return { a2a: upstream.url, ...seen }
  }

  [true, false].forEach(streaming => {
    describe(streaming ? 'that streams' : 'that must be polled', () => {
      const prefix = `${streaming}.`
      let server: Awaited<ReturnType<typeof serve>>

      before(async () => {
        server = await serve(streaming)
        await exposing(network, provider, { a2a: server.a2a, prefix, headers: { authorization: 'Bearer travel' } })
      })

      it('makes a capability of each skill, with the headers and the trace', async () => {
        expect((await caller.find(`${prefix}plan`))[0]).to.deep.include({ description: 'It can plan', examples: ['please plan'] })
        expect(await caller.call(`${prefix}greet`, 'Ada', { traceparent: `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01` })).to.equal('hello Ada')
        expect([server.headers[0].authorization, String(server.headers[0].traceparent).split('-')[1]]).to.deep.equal(['Bearer travel', 'ab'.repeat(16)])
        expect(await caller.call(`${prefix}plan`, { to: 'Oslo' })).to.deep.equal({ given: { to: 'Oslo' } })
        expect(await collect(caller.stream(`${prefix}write`, ''))).to.deep.equal(streaming ? ['a', 'b', 'c'] : ['abc'])
        await failure(caller.call(`${prefix}fail`, ''), 'HANDLER_FAILED', 'failed: no flights')
      })

      it('reports progress, and cancels the task with the call', async () => {
        const [abort, progress] = [new AbortController(), [] as unknown[]]
        await failure(caller.call(`${prefix}wait`, '', { signal: abort.signal, onProgress: value => { progress.push(value); abort.abort() } }), 'CANCELLED')
        await until(() => server.cancelled.length === 1)
        expect(progress).to.deep.equal(['thinking'])
      })

      it('answers a task\'s question with the next call of the same session, and of no other', async () => {
        await failure(caller.call(`${prefix}book`, 'a flight', { session: 'trip' }), 'HANDLER_FAILED', 'which day?')
        await failure((await network.agent('stranger')).call(`${prefix}book`, 'Sunday', { session: 'trip' }), 'HANDLER_FAILED', 'which day?')
        expect(await caller.call(`${prefix}book`, 'Monday', { session: 'trip' })).to.deep.equal({ given: 'Monday' })
      })
    })
  })

  it('names the limit when an event passes 4 MiB', async () => {
    await exposing(network, provider, { a2a: (await serve(true)).a2a, prefix: 'large.' })
    await failure(caller.call('large.greet', 'x'.repeat(4 * MiB)), 'TOO_LARGE', '4 MiB in one event')
  })

  it('takes a stream that ends before its task for an error', async () => {
    const { a2a, replies } = await serve(true)
    await exposing(network, provider, { a2a, prefix: 'cut.' })
    await failure(caller.call('cut.wait', '', { onProgress: () => { replies[0].end() } }), 'OUTCOME_UNKNOWN', 'ended before its task')
  })

  it('gives answers one shape when told to', async () => {
    const { a2a } = await serve(true)
    await exposing(network, provider, { a2a, prefix: 'whole.', stream: false })
    await exposing(network, provider, { a2a, prefix: 'chunks.', stream: true })
    expect([await caller.call('whole.write', ''), await caller.call('chunks.greet', 'Ada')]).to.deep.equal(['abc', ['hello Ada']])
  })

  it('calls no other host or port than the one that it was given, whatever the card says', async () => {
    const other = await serve(true)
    await exposing(network, provider, { a2a: (await serve(true, 'travel', `${other.a2a}/rpc`)).a2a, prefix: 'moved.' })
    expect([await caller.call('moved.greet', 'Ada'), other.headers]).to.deep.equal(['hello Ada', []])
    await failure(expose(provider, { a2a: (await serve(true, 'travel', 'http://agent.invalid/rpc')).a2a, only: ['none'] }), 'INVALID_CONFIG', 'another host')
  })

  it('speaks REST to an agent that offers nothing else', async () => {
    await provider.provide('inner.sum', input => (input as number[]).reduce((sum, n) => sum + n))
    const gateway = await testGateway(network)
    const { url } = await Upstream.fetching(network, async request => {
      const reply = await fetch(gateway.url + new URL(request.url).pathname, { method: request.method, headers: request.headers, body: request.method === 'POST' ? await request.text() : undefined })
      if (!request.url.endsWith('.json')) { return reply }
      const card = await reply.json() as AgentCard
      return Response.json({ ...card, supportedInterfaces: card.supportedInterfaces.filter(({ protocolBinding }) => protocolBinding === 'HTTP+JSON') })
    })
    await exposing(network, provider, { a2a: url, only: ['inner.sum'], prefix: 'rest.', headers: { authorization: `Bearer ${gateway.token}` } })
    expect(await caller.call('rest.inner.sum', [1, 2])).to.equal(3)
  })

  it('refuses another agent with the same name and skills', async () => {
    await exposing(network, provider, { a2a: (await serve(true)).a2a, prefix: 'same.' })
    await failure(expose(caller, { a2a: (await serve(true)).a2a, prefix: 'same.' }), 'INVALID_CONFIG', '--prefix')
  })
})
