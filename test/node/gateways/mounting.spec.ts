import { createServer } from 'node:http'
import { expect } from 'aegir/chai'
import { Hono } from 'hono'
import { requestHttp } from '../../../node/http/request.ts'
import { TestSocket, readEvents, testGateway } from '../../fixtures/gateway.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { serveOnLoopback } from '../../fixtures/loopback.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { AS_CA, AS_CLIENT, AS_LOOPBACK, certify } from '../../fixtures/organisation.ts'
import { until } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'

const headers = { authorization: 'Bearer t' }

describe('where a gateway is served', () => {
  const network = new TestNetwork()
  let agent: Agent

  before(async () => {
    await network.startHub()
    agent = await network.agent('host')
    await agent.provide('echo', input => input)
  })
  after(async () => network.stop())

  it('is mounted in a node:http server, under a path, and leaves the agent that it was given running', async () => {
    const gateway = await testGateway(network, { agent, port: false, token: 't', basePath: '/reach' })
    const server = createServer((request, response) => {
      if (request.url?.endsWith('parsed') === true) { request.resume().on('end', () => { gateway.listener(request, response) }) } else { gateway.listener(request, response) }
    }).on('upgrade', gateway.upgrade)
    const url = `${await serveOnLoopback(network, server)}/reach`
    const post = async (path: string): Promise<Response> => fetch(url + path, { method: 'POST', body: '1', headers })
    expect(await (await post('/v1/call/echo')).json()).to.equal(1)
    expect((await post('/v1/tasks/echo')).headers.get('location')).to.include(`${url}/v1/tasks/`)
    expect(await (await post('/v1/call/echo?session=parsed')).text()).to.include('ahead of any body parser')
    expect(await (await TestSocket.open({ url, token: 't' })).ask('call', { capability: 'echo', input: 2 })).to.include({ value: 2 })
    await gateway.stop()
    expect([(await post('/v1/call/echo')).status, await agent.call('echo', 3)]).to.deep.equal([503, 3])
  })

  it('cancels a call whose response a middleware has ended', async () => {
    const [gateway, held] = [await testGateway(network, { agent, port: false, token: 't' }), new HeldHandler()]
    let signal: AbortSignal | undefined
    await agent.provide('late', async (input, ctx) => { signal = ctx.signal; return held.handler(input, ctx) })
    const server = createServer((request, response) => {
      gateway.listener(request, response)
      void held.started().then(() => response.writeHead(503).end())
    })
    expect((await fetch(`${await serveOnLoopback(network, server)}/v1/call/late`, { method: 'POST', headers })).status).to.equal(503)
    await until(() => signal?.aborted === true)
    held.release()
  })

  it('is mounted in a server of web requests, with the same checks, streams and cancellation', async () => {
    const gateway = await testGateway(network, { agent, port: false, token: 't', maxBody: 10, resumeWindow: 0 })
    const app = new Hono().mount('/reach', gateway.fetch)
    const post = async (path: string, body: string, more = {}): Promise<Response> => app.request(`/reach${path}`, { method: 'POST', body, headers, ...more })
    expect(await (await post('/v1/call/echo', '1')).json()).to.equal(1)
    expect([(await post('/v1/call/echo', '1', { headers: {} })).status, (await post('/v1/call/echo', '1'.repeat(11))).status]).to.deep.equal([401, 413])
    let isClosed = false
    await agent.provide('endless', async function * () { try { for (;;) { yield 1 } } finally { isClosed = true } })
    expect(await readEvents(await post('/v1/stream/endless', '1'), 3)).to.have.length(3)
    await until(() => isClosed)
  })

  it('gives calls their grace when it stops, and then tells their clients', async () => {
    const [gateway, quick, slow] = [await testGateway(network, { agent }), new HeldHandler(), new HeldHandler()]
    await Promise.all([agent.provide('quick', quick.handler), agent.provide('slow', slow.handler)])
    const replies = ['quick', 'slow'].map(async name => gateway.send(`/v1/call/${name}`, { json: name }))
    await Promise.all([quick.started(), slow.started()])
    const stopped = gateway.stop({ grace: 60_000 })
    quick.release()
    expect(await (await replies[0]).json()).to.equal('quick')
    await Promise.all([gateway.stop({ grace: 0 }), stopped])
    expect(await (await replies[1]).json()).to.have.nested.property('error.code', 'STOPPED')
    slow.release()
  })

  it('serves mutual TLS, and still wants a token', async () => {
    const ca = await certify(network.home, { CN: 'CA' }, AS_CA)
    const [server, client] = await Promise.all([AS_LOOPBACK, AS_CLIENT].map(async use => certify(network.home, { CN: 'one' }, use, ca)))
    const { url } = await testGateway(network, { agent, token: 't', cert: server.cert, key: server.key, clientCa: ca.cert })
    const post = async (more: object): Promise<unknown> => requestHttp(`${url}/v1/call/echo`, { method: 'POST', body: '1', ca: ca.pem.cert, ...more }).then(({ status }) => status, () => 'cut')
    expect([await post({ headers, ...client.pem }), await post(client.pem), await post({ headers })]).to.deep.equal([200, 401, 'cut'])
  })
})
