import { once } from 'node:events'
import { connect } from 'node:net'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { TestNetwork } from '../fixtures/network.ts'
import type { Hub } from '../../bootstrap/index.ts'

const GLOBALS = { Request, Response, fetch }

describe('the hub\'s HTTP side', () => {
  let network: TestNetwork
  let hub: Hub

  async function ask (path: string, init: RequestInit = {}): Promise<{ status: number, body: unknown }> {
    const response = await fetch(hub.url + path, { headers: { authorization: `Bearer ${hub.token}` }, ...init })
    return { status: response.status, body: await response.json() }
  }

  const post = async (path: string, body: unknown): ReturnType<typeof ask> => ask(path, { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) })

  beforeEach(async () => {
    network = new TestNetwork()
    hub = await network.startHub({ http: { port: 0 } })
  })
  afterEach(async () => network.stop())

  it('listens on loopback, and answers health checks with no token', async () => {
    expect(hub.url).to.match(/^http:\/\/127\.0\.0\.1:\d+$/)
    for (const path of ['/healthz', '/readyz']) { expect(await ask(path, { headers: {} })).to.include({ status: 200 }) }
  })

  it('refuses all else without the right token, and counts that', async () => {
    const routes = [['GET', '/api/v1/status'], ['GET', '/api/v1/agents'], ['GET', '/api/v1/capabilities/x'], ['POST', '/api/v1/invites'], ['POST', '/api/v1/revocations'], ['GET', '/no/such']]
    const wrong: Array<Record<string, string>> = [{}, ...['Bearer', 'Bearer x', `Bearer ${hub.token}x`, `Basic ${hub.token}`].map(authorization => ({ authorization }))]
    for (const [method, path] of routes) {
      for (const headers of wrong) { expect(await ask(path, { method, headers })).to.nested.include({ status: 401, 'body.error.code': 'DENIED' }) }
    }
    expect(hub.status().refusals).to.include({ 'http token': routes.length * wrong.length })
  })

  it('reports agents and capabilities, whatever their attributes hold', async () => {
    const agent = await network.agent('weather')
    await agent.provide('天气.query', { input: z.object({ city: z.string() }), attributes: { quota: 5n } }, () => 1)

    expect(await ask('/api/v1/status')).to.nested.include({ 'body.network': hub.network, 'body.agents.online': 1 })
    expect(await ask('/api/v1/agents')).to.nested.include({ 'body[0].id': agent.id })
    expect(await ask('/api/v1/agents?tenant=other')).to.deep.include({ body: [] })
    expect(await ask('/api/v1/capabilities')).to.nested.include({ 'body[0].providers[0].attributes.quota': '5' })
    expect(await ask('/api/v1/capabilities/天气.query')).to.nested.include({ 'body.input.required[0]': 'city' })
    expect(await ask('/api/v1/capabilities/天气.qeury')).to.nested.include({ status: 404, 'body.error.details.near[0]': '天气.query' })
  })

  it('invites and revokes', async () => {
    const { status, body } = await post('/api/v1/invites', { tenant: 'acme' })
    const agent = await network.agent('billing', body as { invite: string })
    expect([status, agent.tenant]).to.deep.equal([201, 'acme'])

    expect(await post('/api/v1/revocations', { member: 'billing' })).to.deep.equal({ status: 200, body: [{ id: agent.id, name: 'billing', tenant: 'acme' }] })
    expect(hub.status().revoked).to.equal(1)
  })

  it('names what is wrong with a request', async () => {
    expect(await post('/api/v1/invites', '{"tenant":')).to.nested.include({ status: 400, 'body.error.code': 'INVALID_INPUT' })
    expect(await post('/api/v1/invites', { tennant: 'acme' })).to.have.nested.property('body.error.message').that.includes('Did you mean "tenant"?')
    expect(await post('/api/v1/revocations', {})).to.have.nested.property('body.error.message').that.includes('member: must be a name')
    expect(await ask('/api/v1/nothing')).to.include({ status: 404 })
  })

  it('refuses a large body, with or without a stated length, and goes on serving', async () => {
    const large = JSON.stringify({ name: 'x'.repeat(100_000) })
    const chunked = { method: 'POST', body: new Blob([large]).stream(), duplex: 'half' }

    expect(await post('/api/v1/invites', large)).to.nested.include({ status: 413, 'body.error.code': 'TOO_LARGE' })
    expect(await ask('/api/v1/invites', chunked)).to.include({ status: 413 })
    expect(await ask('/api/v1/status')).to.nested.include({ 'body.refusals.http body': 2 })
  })

  it('says that its port is in use, and frees all that it had taken', async () => {
    const dataDir = `${network.home}/second`
    const http = { port: Number(new URL(hub.url).port) }

    await expect(network.startHub({ dataDir, http })).to.be.rejectedWith(`cannot listen on 127.0.0.1:${http.port} for HTTP: the port is in use`)
    await network.startHub({ dataDir })
  })

  it('stops though a client is halfway through a request', async () => {
    const socket = connect(Number(new URL(hub.url).port), '127.0.0.1').on('error', () => {})
    socket.write(`POST /api/v1/invites HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer ${hub.token}\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n`)
    await once(socket, 'data')
    const closed = new Promise(resolve => socket.on('close', resolve))

    await hub.stop()
    await closed
    await expect(fetch(`${hub.url}/healthz`)).to.be.rejected()
  })

  it('replaces no global of the process that it runs in', async () => {
    await ask('/api/v1/status')
    expect({ Request, Response, fetch }).to.include(GLOBALS)
  })
})
