import { once } from 'node:events'
import { request } from 'node:http'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { expect } from 'aegir/chai'
import { ReachError } from '../../../node/index.ts'
import { testGateway } from '../../fixtures/gateway.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import type { TestGateway } from '../../fixtures/gateway.ts'
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http'

const MiB = 2 ** 20

describe('the gateway\'s entrance', () => {
  const network = new TestNetwork()
  let gateway: TestGateway

  /** `fetch` sets Host and Content-Length itself. The request is left unfinished. */
  async function statusOf (headers: OutgoingHttpHeaders, body: string | Buffer = ''): Promise<number | undefined> {
    const sent = request(`${gateway.url}/v1/call/echo`, { method: 'POST', agent: false, headers: { authorization: `Bearer ${gateway.token}`, ...headers } })
    sent.on('error', () => {}).write(body)
    const [response] = await once(sent, 'response') as [IncomingMessage]
    sent.destroy()
    return response.statusCode
  }

  before(async () => {
    await network.startHub()
    await (await network.agent('provider')).provide('echo', input => input)
    gateway = await testGateway(network, { maxBody: 21 * MiB, hosts: ['gateway.example'], origins: ['https://app.example'] })
  })
  after(async () => network.stop())

  it('listens on loopback, under a name of its own', () => {
    expect([new URL(gateway.url).hostname, gateway.agent.name]).to.deep.equal(['127.0.0.1', 'gateway'])
  })

  it('wants the right token', async () => {
    for (const authorization of ['', 'Bearer wrong', `Basic ${gateway.token}`]) {
      const reply = await gateway.send('/v1/call/echo', { json: 1, headers: { authorization } })
      expect([reply.status, reply.headers.get('www-authenticate')]).to.deep.equal([401, 'Bearer'])
    }
    expect(gateway.stats().refusals['gateway token']).to.equal(3)
  })

  it('answers only to its own hosts', async () => {
    const hosts = { 'localhost:1': 200, '[::1]': 200, 'Gateway.example': 200, 'other.example': 403, '127.0.0.1.other.example': 403, '192.0.2.1': 403, 'a@localhost': 403 }
    for (const [host, status] of Object.entries(hosts)) { expect(await statusOf({ host, 'content-length': 1 }, '1'), host).to.equal(status) }
  })

  it('lets in the pages of its own and listed origins alone', async () => {
    for (const origin of ['https://other.example', 'null', 'http://127.0.0.1', 'http:/', '']) {
      expect((await gateway.send('/v1/call/echo', { json: 1, headers: { origin } })).status, origin).to.equal(403)
    }
    expect((await gateway.send('/v1/call/echo', { json: 1, headers: { origin: gateway.url } })).status).to.equal(200)
    const preflight = await gateway.send('/v1/call/echo', { method: 'OPTIONS', token: '', headers: { origin: 'https://app.example' } })
    expect([preflight.status, preflight.headers.get('access-control-allow-origin')]).to.deep.equal([204, 'https://app.example'])
  })

  it('refuses bad JSON, and a number that would change', async () => {
    for (const body of ['{"a":', '9007199254740993']) { expect((await gateway.send('/v1/call/echo', { method: 'POST', body })).status).to.equal(400) }
  })

  it('takes back a large float as it wrote it', async () => {
    expect(await (await gateway.send('/v1/call/echo', { json: [1.5e18, -1e20] })).json()).to.deep.equal([1.5e18, -1e20])
  })

  it('refuses deep nesting before it parses, and takes brackets in a text for text', async () => {
    // It is not even JSON, which a parser would have said.
    expect((await gateway.send('/v1/call/echo', { method: 'POST', body: `["\\\\",${'['.repeat(MiB)}` })).status).to.equal(413)
    const texts = ['\\', `"${'[{'.repeat(MiB)}`]
    expect(await (await gateway.send('/v1/call/echo', { json: texts })).json()).to.deep.equal(texts)
  })

  it('refuses a body past the limit before it has come, declared or not', async () => {
    expect(await statusOf({ 'content-length': 22 * MiB })).to.equal(413)
    expect(await statusOf({}, Buffer.alloc(22 * MiB, ' '))).to.equal(413)
  })

  it('lets a client that sends all before it reads, and keeps no connection, see its refusal', async () => {
    const socket = connect(Number(new URL(gateway.url).port), '127.0.0.1').pause()
    socket.write(`POST /v1/call/echo HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer ${gateway.token}\r\nContent-Length: ${22 * MiB}\r\n\r\n`)
    await new Promise<void>((resolve, reject) => socket.on('error', reject).write(Buffer.alloc(22 * MiB), err => { if (err == null) { resolve() } }))
    expect(await text(socket)).to.match(/^HTTP\/1.1 413 [^]*TOO_LARGE/)
  })

  it('does not let a handler choose a status that means something else', async () => {
    await gateway.agent.provide('picky', () => { throw new ReachError('DENIED', 'not you', { details: { reason: 'no token' } }) })
    expect((await gateway.send('/v1/call/picky', { json: 1 })).status).to.equal(403)
  })

  it('takes a body of 20 MB', async () => {
    const long = 'x'.repeat(20e6)
    expect(await (await gateway.send('/v1/call/echo', { json: long })).json() === long).to.equal(true)
  })

  it('gives each request an id, or keeps the client\'s', async () => {
    const idOf = async (id: string): Promise<string | null> => (await gateway.send('/nowhere', { headers: { 'x-request-id': id } })).headers.get('x-request-id')
    expect(await idOf('order-7')).to.equal('order-7')
    expect(await idOf('not an id')).to.match(/^[\da-f]+-\d+$/)
  })
})
