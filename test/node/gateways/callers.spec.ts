import { expect } from 'aegir/chai'
import { TestSocket, readEvents, testGateway } from '../../fixtures/gateway.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { ACCEPT, INITIALIZE, REVISIONS, mcpClient } from '../../fixtures/mcp-client.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { TokenKey } from '../../fixtures/organisation.ts'
import { failure, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import type { Sent, TestGateway } from '../../fixtures/gateway.ts'

const ISSUER = 'https://issuer.example'

describe('a gateway\'s narrower callers', () => {
  const network = new TestNetwork()
  const clock = new SteppedClock(network.platform.clock)
  let gateway: TestGateway, key: TokenKey
  const as = async (token: string, path: string, sent?: Sent): Promise<Response> => gateway.send(path, { ...sent, token })
  const json = async <Body = { id: string }>(...given: Parameters<typeof as>): Promise<Body> => (await as(...given)).json()

  before(async () => {
    await network.startHub()
    key = await TokenKey.make()
    const provider = await network.agent('provider')
    let runs = 0
    await provider.provide('shop.session', (_, { session }) => session?.id)
    await provider.provide('shop.count', () => ++runs)
    await provider.provide('payroll.export', { description: 'Export the salaries of all employees' }, () => 'secret')
    gateway = await testGateway(network, {
      agent: await network.agent('gateway'),
      callers: [
        { name: 'ann', token: 'ann', call: ['shop.*'], provide: ['ann.*'], publish: ['shop.*'], subscribe: ['shop.*'] },
        { name: 'bob', token: 'bob', call: ['shop.*'], provide: ['*'] },
        { name: 'staff', jwt: { issuer: ISSUER, audience: 'reach', keys: { keys: [key.jwk] }, require: { scope: 'shop' } }, call: ['shop.*'], subscribe: ['>'] }
      ]
    }, { clock })
  })
  after(async () => network.stop())

  it('may do only what is granted, by every verb', async () => {
    const posts = ['call', 'stream', 'notify', 'fanout', 'tasks', 'publish', 'broadcast'].map(verb => `/v1/${verb}/payroll.export`)
    for (const path of [...posts, '/v1/tasks/shop.count?callback=payroll.export', '/v1/call/shop.count?tenant=other']) {
      expect((await as('ann', path, { json: 1 })).status, path).to.equal(403)
    }
    for (const path of ['/metrics', '/v1/find/payroll.export', '/v1/subscribe/shop.>', '/v1/subscribe/*.a', '/v1/capabilities?tenant=other']) { expect((await as('ann', path)).status, path).to.equal(403) }
    expect((await as('ann', '/v1/publish/shop.a', { json: 1 })).status).to.equal(202)
    expect(await readEvents(await as('ann', '/v1/subscribe/shop.*'), 1)).to.have.length(1)
  })

  it('may do no more over a socket, also from inside a run', async () => {
    const [ann, bob] = [await TestSocket.open(gateway, 'ann'), await TestSocket.open(gateway, 'bob')]
    expect((await ann.ask('join', { name: 'ann', invite: await network.hub.invite() })).error?.code).to.equal('DENIED')
    await bob.ask('provide', { capability: 'ann.work' })
    const second = await TestSocket.open(gateway, 'ann')
    expect((await second.ask('provide', { capability: 'shop.count' })).error?.code).to.equal('DENIED')
    expect((await second.ask('provide', { capability: 'ann.work' })).error?.message).to.include('for another caller')
    expect((await bob.ask('call', { capability: 'shop.session', options: { session: { id: 'ann/s' } } })).error?.code).to.equal('INVALID_INPUT')
    const outcome = failure(gateway.agent.call('ann.work'), 'DENIED')
    const { run } = await bob.next({ type: 'run' })
    expect((await bob.ask('call', { capability: 'payroll.export', parent: run })).error?.code).to.equal('DENIED')
    bob.send({ type: 'handoff', run, capability: 'payroll.export' })
    await outcome
  })

  it('learns nothing of the rest', async () => {
    const said = await Promise.all([
      as('ann', '/v1/capabilities'), as('ann', '/v1/openapi.json'), as('ann', '/v1/match?text=export+salaries'), as('ann', '/v1/call/shop.export', { json: 1 }),
      ...['Export the salaries of all employees', 'export'].map(async text => as('ann', '/v1/ask', { json: { text } }))
    ].map(async reply => (await reply).text()))
    expect(said[0]).to.include('shop.count')
    expect(said.join()).to.not.match(/payroll|secret/)
  })

  it('has sessions, keys, tasks and streams of its own', async () => {
    const tokens = ['ann', 'bob', gateway.token, ...await Promise.all(['one', 'two'].map(async sub => key.sign({ iss: ISSUER, sub, scope: 'shop' })))]
    const each = async (work: (token: string) => Promise<unknown>): Promise<number> => new Set(await Promise.all(tokens.map(work))).size
    expect(await each(async token => json(token, `/v1/call/shop.session?session=${'s'.repeat(256)}`, { json: 1 }))).to.equal(5)
    expect(await each(async token => {
      const { id } = await json(token, '/v1/tasks/shop.count', { json: 1, headers: { 'idempotency-key': 'k' } })
      expect((await json<Array<{ id: string }>>(token, '/v1/tasks')).map(task => task.id)).to.deep.equal([id])
      expect((await as(token === 'ann' ? 'bob' : 'ann', `/v1/tasks/${id}`, { method: 'DELETE' })).status).to.equal(404)
      return json(token, `/v1/tasks/${id}/result`)
    })).to.equal(5)
    const [{ id = '' }] = await readEvents(await as('ann', '/v1/stream/shop.count', { json: 1 }))
    const resumed = async (token: string): Promise<number> => (await as(token, '/v1/stream/shop.count', { json: 1, headers: { 'last-event-id': id } })).status
    expect([await resumed('bob'), await resumed('ann')]).to.deep.equal([410, 200])
  })

  it('cannot take all the connections, and has its share again once it lets go', async () => {
    const crowded = await testGateway(network, { agent: gateway.agent, callers: ['one', 'two'].map(name => ({ name, token: name })) })
    const sockets = []
    while (sockets.length < 500) { sockets.push(await TestSocket.open(crowded, 'one')) }
    const statusOf = async (token: string): Promise<number> => (await crowded.send('/v1/capabilities', { token })).status
    expect([await statusOf('one'), await statusOf('two'), await statusOf(crowded.token)]).to.deep.equal([503, 200, 200])
    expect(crowded.stats().refusals['gateway requests']).to.equal(1)
    for (const { socket } of sockets) { socket.close() }
    await until(async () => await statusOf('one') === 200)
  })

  it('cannot take all the streams by leaving them to be resumed', async () => {
    const crowded = await testGateway(network, { agent: gateway.agent, port: false, resumeWindow: 600_000, callers: ['one', 'two'].map(name => ({ name, token: name, subscribe: ['news'] })) })
    const send = async (token: string): Promise<Response> => {
      const reply = await crowded.fetch(new Request('http://localhost/v1/subscribe/news', { headers: { authorization: `Bearer ${token}` } }))
      await reply.body?.cancel()
      return reply
    }
    let opened = 0
    while (opened < 2048 && (await send('one')).ok) { opened++ }
    expect([opened, (await send('two')).status]).to.deep.equal([1024, 200])
    await crowded.stop({ grace: 0 })
  })

  it('is refused with a JWT that is not admitted, and cut off when its own lapses', async () => {
    const claims = { iss: ISSUER, scope: 'shop', exp: Math.floor(clock.now() / 1000) + 40 }
    for (const token of [await key.sign({ ...claims, scope: 'other' }), await key.sign({ ...claims, aud: 'other' }), await (await TokenKey.make()).sign(claims), 'a.b.c']) {
      expect((await as(token, '/v1/capabilities')).status).to.equal(401)
    }
    const token = await key.sign(claims)
    const [client, reply] = [await TestSocket.open(gateway, token), await as(token, '/v1/subscribe/news')]
    clock.step(41_000)
    expect(await client.closed).to.equal(1008)
    expect((await readEvents(reply)).at(-1)?.data).to.include({ code: 'DENIED' })
  })

  it('is cut off from MCP\'s streams and calls too when its JWT lapses, and keeps its session for the next', async () => {
    const held = new HeldHandler()
    await gateway.agent.provide('shop.wait', held.handler)
    const sign = async (): Promise<string> => key.sign({ iss: ISSUER, scope: 'shop', exp: Math.floor(clock.now() / 1000) + 600 })
    const token = await sign()
    const clients = await Promise.all(REVISIONS.map(async revision => mcpClient(network, { ...gateway, token }, revision)))
    const subscription = await clients[0].listen({ toolsListChanged: true })
    const begun = await as(token, '/mcp', { json: INITIALIZE, headers: ACCEPT })
    const inSession = { headers: { ...ACCEPT, 'mcp-session-id': String(begun.headers.get('mcp-session-id')) } }
    const news = await as(token, '/mcp', inSession)
    const results = Promise.all(clients.map(async client => client.callTool({ name: 'shop--wait' })))
    await held.started(2)

    clock.step(601_000)

    await Promise.all([subscription.closed, readEvents(news), until(() => held.runs.every(({ ctx }) => ctx.signal.aborted))])
    for (const { content } of await results) { expect(JSON.stringify(content)).to.match(/DENIED.*the token has expired/) }
    const again = await as(await sign(), '/mcp', inSession)
    expect(again.status).to.equal(200)
    await again.body?.cancel()
    held.release()
  })

  it('cannot share a token', async () => {
    await failure(testGateway(network, { token: 'same', callers: [{ name: 'ann', token: 'same' }] }), 'INVALID_CONFIG', 'have the same token')
  })
})
