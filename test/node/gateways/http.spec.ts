import { once } from 'node:events'
import { request } from 'node:http'
import { connect } from 'node:net'
import { expect } from 'aegir/chai'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { z } from 'zod'
import { ReachError } from '../../../node/index.ts'
import { readEvents, testGateway } from '../../fixtures/gateway.ts'
import { Heard } from '../../fixtures/heard.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { until } from '../../fixtures/outcomes.ts'
import type { Agent, ErrorCode } from '../../../node/index.ts'
import type { Sent, TestGateway } from '../../fixtures/gateway.ts'
import type { IncomingMessage } from 'node:http'

describe('the HTTP door', () => {
  const network = new TestNetwork()
  let gateway: TestGateway, provider: Agent
  const json = async <Body>(path: string, sent?: Sent): Promise<Body> => (await gateway.send(path, sent)).json()
  const status = async (path: string, sent?: Sent): Promise<number> => (await gateway.send(path, sent)).status

  before(async () => {
    await network.startHub()
    let other: Agent
    ;[gateway, provider, other] = await Promise.all([testGateway(network), network.agent('provider'), network.agent('other')])
    await Promise.all([
      provider.provide('echo', input => input),
      provider.provide('天气.查询', { description: 'Weather forecast for a city', input: z.object({ city: z.string() }) }, ({ city }) => `clear in ${city}`),
      provider.provide('fail', { breaker: false }, code => { throw new ReachError(code as ErrorCode, 'no.', { retryable: false, details: { retryAfter: 2500 } }) }),
      ...[provider, other].map(async agent => agent.provide('who', { attributes: { at: agent.name } }, (_, { session, metadata, timeLeft }) => ({ name: agent.name, session: session?.id, metadata, timeLeft })))
    ])
  })
  after(async () => network.stop())

  it('takes the input as the body, and replies with the result', async () => {
    expect(await json('/v1/call/天气.查询', { json: { city: '北京' } })).to.equal('clear in 北京')
    expect(await json('/v1/call/echo', { method: 'POST' })).to.equal(null)
    expect(await json('/v1/call/echo', { method: 'POST', body: '\ufeff{"a": 1}\r\n' })).to.deep.equal({ a: 1 })
  })

  it('spells out what JSON lacks', async () => {
    await provider.provide('rich', () => [Uint8Array.of(1, 2), new Date(0), 2n ** 63n - 1n])
    expect(await json('/v1/call/rich', { json: 1 })).to.deep.equal(['AQI=', '1970-01-01T00:00:00.000Z', '9223372036854775807'])
  })

  it('takes a call\'s options from the query, and refuses those that it does not know', async () => {
    const seen = await json<{ timeLeft: number }>('/v1/call/who?where={"at":"other"}&session=s&metadata={"a":1}&timeout=100s', { json: 1 })
    expect(seen).to.deep.include({ name: 'other', session: 's', metadata: { a: 1 } })
    expect(seen.timeLeft).to.be.within(1, 100_000)
    expect(await json('/v1/call/who?tmeout=1s', { json: 1 })).to.have.nested.property('error.message').that.includes('Did you mean "timeout"?')
    for (const query of ['timeout=5', 'to=a&to=b', 'metadata=[', 'metadata=1']) { expect(await status(`/v1/call/who?${query}`, { json: 1 }), query).to.equal(400) }
  })

  it('carries on the trace that a request brings, and names the trace of one that brings none', async () => {
    await provider.provide('trace', (_, { traceId }) => traceId)
    const id = 'ab'.repeat(16)
    const headers = { traceparent: `00-${id}-${'cd'.repeat(8)}-01` }
    expect(await json('/v1/call/trace', { json: 1, headers })).to.equal(id)
    expect(await json(`/v1/tasks/${(await json<{ id: string }>('/v1/tasks/trace', { json: 1, headers })).id}/result`)).to.equal(id)
    await provider.provide('state', (_, { tracestate }) => tracestate)
    expect(await json('/v1/call/state', { json: 1, headers: { ...headers, tracestate: 'rojo=1' } })).to.equal('rojo=1')
    const reply = await gateway.send('/v1/call/trace', { json: 1, headers: { traceparent: 'malformed' } })
    expect(await reply.json()).to.equal(reply.headers.get('reach-trace-id')).and.not.equal(id)
  })

  it('answers probes with no token, and shows its metrics only with one', async () => {
    expect(await Promise.all(['/healthz', '/readyz', '/metrics'].map(async path => (await fetch(gateway.url + path)).status))).to.deep.equal([200, 200, 401])
    expect(await (await gateway.send('/metrics')).text()).to.include('reach_gateway_requests_total{status="401"} 1').and.include('reach_calls_open')
  })

  it('maps errors to statuses, with Retry-After where waiting helps', async () => {
    const expected = { DENIED: [403, null], RATE_LIMITED: [429, '3'], HANDLER_FAILED: [500, null], OVERLOADED: [503, '3'], TIMEOUT: [504, null] }
    for (const [code, outcome] of Object.entries(expected)) {
      const reply = await gateway.send('/v1/call/fail', { json: code })
      expect([reply.status, reply.headers.get('retry-after')]).to.deep.equal(outcome)
      expect(await reply.json()).to.have.nested.property('error.code', code)
    }
    expect(await status('/v1/call/天气.查询', { json: {} })).to.equal(400)
    expect(await status('/v1/call/nobody', { json: 1 })).to.equal(404)
    expect(await status('/v1/call/%ff', { json: 1 })).to.equal(400)
    expect(await status('/v1/call/echo/more', { json: 1 })).to.equal(404)
    expect((await gateway.send('/v1/call/echo')).headers.get('allow')).to.equal('POST')
  })

  it('cancels the call of a client that leaves', async () => {
    const [held, client] = [new HeldHandler(), new AbortController()]
    await provider.provide('held', held.handler)
    gateway.send('/v1/call/held', { json: 1, signal: client.signal }).catch(() => {})
    await held.started()
    client.abort()
    expect((await held.aborted()).code).to.equal('CANCELLED')
    held.release()
  })

  it('cancels the pipelined calls of a client that leaves', async () => {
    const held = new HeldHandler()
    await provider.provide('piped', held.handler)
    const socket = connect(Number(new URL(gateway.url).port), '127.0.0.1')
    socket.write(`POST /v1/call/piped HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\nContent-Length: 0\r\n\r\n`.repeat(2))
    await held.started(2)
    socket.destroy()
    await until(() => held.runs.every(({ ctx }) => ctx.signal.aborted))
    held.release()
  })

  it('serves a client that offers an upgrade to HTTP/2', async () => {
    const headers = { authorization: `Bearer ${gateway.token}`, connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' }
    const [reply] = await once(request(`${gateway.url}/v1/call/echo`, { method: 'POST', headers, agent: false }).end('7'), 'response') as [IncomingMessage]
    expect(String(await reply.toArray())).to.equal('7')
  })

  it('asks, matches, finds and fans out', async () => {
    expect(await json('/v1/ask', { json: { text: 'weather forecast for a city', input: { city: 'Oslo' } } })).to.equal('clear in Oslo')
    expect(await json('/v1/match?text=weather+forecast')).to.have.nested.property('[0].capability', '天气.查询')
    expect((await json<Array<{ name: string }>>('/v1/find/who')).map(({ name }) => name)).to.have.members(['provider', 'other'])
    expect((await json<Array<{ value: { name: string } }>>('/v1/fanout/who', { json: 1 })).map(({ value }) => value.name)).to.have.members(['provider', 'other'])
    const events = await readEvents(await gateway.send('/v1/fanout/who?first=1', { json: 1, headers: { accept: 'text/event-stream' } }))
    expect(events.map(({ event }) => event)).to.deep.equal(['open', 'item', 'end'])
  })

  it('publishes and broadcasts', async () => {
    const heard = await Heard.on(provider, 'news.*')
    expect(await status('/v1/publish/news.a', { json: 1 })).to.equal(202)
    expect(await json('/v1/broadcast/news.b', { json: 2 })).to.deep.equal({ confirmed: ['provider'], missing: [] })
    expect(await heard.count(2)).to.deep.equal([1, 2])
  })

  it('runs a task once, however often its Idempotency-Key comes', async () => {
    const keys: unknown[] = []
    await provider.provide('charge', (_, { key }) => keys.push(key))
    const submit = async (key: string): Promise<Response> => gateway.send('/v1/tasks/charge', { json: 1, headers: { 'idempotency-key': key } })
    const replies = await Promise.all([submit('k'), submit('"k"')])
    const [{ id }, again] = await Promise.all(replies.map(async reply => reply.json()))
    expect([replies[0].status, replies[0].headers.get('location'), again.id]).to.deep.equal([202, `${gateway.url}/v1/tasks/${id}`, id])
    expect(await json(`/v1/tasks/${id}/result`)).to.equal(1)
    expect(await json(`/v1/tasks/${id}`)).to.deep.equal({ id, capability: 'charge', state: 'succeeded', value: 1 })
    expect(await json('/v1/tasks?capability=charge')).to.have.length(1)
    expect(keys).to.deep.equal(['k'])
    expect(await status('/v1/tasks/d0')).to.equal(404)
  })

  it('runs no call with an Idempotency-Key, which it could not keep', async () => {
    let runs = 0
    await provider.provide('pay', () => ++runs)
    expect(await json('/v1/call/pay', { json: 1, headers: { 'idempotency-key': 'p' } })).to.have.nested.property('error.message').that.includes('/v1/tasks')
    expect(runs).to.equal(0)
  })

  it('refuses an Idempotency-Key that comes again with another body', async () => {
    await provider.provide('refund', input => input)
    const submit = async (json: unknown): Promise<number> => (await gateway.send('/v1/tasks/refund', { json, headers: { 'idempotency-key': 'r' } })).status
    expect([await submit({ a: 1, b: 2 }), await submit({ b: 2, a: 1 }), await submit({ a: 1, b: 3 })]).to.deep.equal([202, 202, 422])
  })

  it('holds an Idempotency-Key when replicas have a store each, also one from before the second came', async () => {
    let runs = 0
    const submit = async (key: string): Promise<unknown> => json(`/v1/tasks/${(await json<{ id: string }>('/v1/tasks/ship', { json: 1, headers: { 'idempotency-key': key } })).id}/result`)
    await provider.provide('ship', () => ++runs)
    expect(await submit('early')).to.equal(1)
    await (await network.agent('second')).provide('ship', () => ++runs)
    await until(async () => (await gateway.agent.find('ship')).length === 2)
    expect([await submit('early'), ...await Promise.all([submit('late'), submit('late')]), runs]).to.deep.equal([1, 2, 2, 2])
  })

  it('cancels a task', async () => {
    const { id } = await json<{ id: string }>('/v1/tasks/nobody.yet', { json: 1 })
    await gateway.send(`/v1/tasks/${id}`, { method: 'DELETE' })
    expect(await json(`/v1/tasks/${id}/result`)).to.have.nested.property('error.code', 'CANCELLED')
  })

  it('describes the live capabilities in OpenAPI, with references that resolve', async () => {
    const Tree = z.object({ name: z.string(), get default () { return z.array(Tree) } })
    const provided = await provider.provide('树.walk', { input: z.object({ root: Tree }), output: Tree }, ({ root }) => root)
    const path = `/v1/call/${encodeURI('树.walk')}`
    type Document = { paths: Record<string, { post: { requestBody: { content: Record<string, { schema: object }> } } }>, components: object }
    const { paths, components } = await json<Document>('/v1/openapi.json')
    const fits = new Ajv2020({ strict: false }).compile({ ...paths[path].post.requestBody.content['application/json'].schema, components })
    expect([1, 'a'].map(name => fits({ root: { name: 'r', default: [{ name, default: [] }] } }))).to.deep.equal([false, true])
    await provided.withdraw()
    expect((await json<Document>('/openapi.json')).paths).to.include.keys('/v1/call/echo', '/v1/tasks/{id}/events').and.not.include.keys(path)
  })
})
