import { once } from 'node:events'
import { buffer } from 'node:stream/consumers'
import { expect } from 'aegir/chai'
import { pack, unpack } from 'msgpackr'
import { expose } from '../../../../node/gateways/index.ts'
import { MINUTE } from '../../../../protocols/limits.ts'
import { TestNetwork } from '../../../fixtures/network.ts'
import { collect, failure, range } from '../../../fixtures/outcomes.ts'
import { SteppedClock } from '../../../fixtures/stepped-clock.ts'
import { Upstream, exposing } from '../../../fixtures/upstream.ts'
import type { HttpUpstream } from '../../../../node/gateways/index.ts'
import type { Agent } from '../../../../node/index.ts'
import type { IncomingMessage, ServerResponse } from 'node:http'

const KEY = 'sk-0123456789abcdef'

type Reply = (response: ServerResponse, request: IncomingMessage) => void

const replying = (type: string, body: string | Buffer, status = 200, headers = {}): Reply => response => { response.writeHead(status, { 'content-type': type, ...headers }).end(body) }

describe('exposing an HTTP endpoint', () => {
  const network = new TestNetwork()
  const seen: Array<Pick<IncomingMessage, 'method' | 'url' | 'headers'> & { body: Buffer }> = []
  let caller: Agent, provider: Agent, upstream: Upstream, reply: Reply
  let made = 0

  before(async () => {
    await network.startHub();
    [caller, provider] = await Promise.all([network.agent('caller'), network.agent('provider')])
    upstream = await Upstream.start(network, (request, response) => {
      void buffer(request).then(body => {
        seen.push({ method: request.method, url: request.url, headers: request.headers, body })
        reply(response, request)
      })
    })
  })

  beforeEach(() => {
    seen.length = 0
    reply = replying('application/json', '{"ok":true}')
  })

  after(async () => network.stop())

  const nextRequest = async (): Promise<ServerResponse> => new Promise(resolve => { reply = resolve })

  async function endpoint (path = '/', options: Partial<HttpUpstream> = {}): Promise<string> {
    const capability = options.capability ?? `endpoint${made++}`
    await exposing(network, provider, { http: upstream.url + path, capability, ...options })
    return capability
  }

  it('posts the input, with the headers and the trace', async () => {
    const trace = 'ab'.repeat(16)
    const name = await endpoint('/orders/{id}', { headers: { Authorization: `Bearer ${KEY}` } })
    expect(await caller.call(name, { id: 7, note: 'é' }, { traceparent: `00-${trace}-${'cd'.repeat(8)}-01`, tracestate: 'rojo=1' })).to.deep.equal({ ok: true })
    const [{ method, url, headers, body }] = seen
    expect([method, url, headers.authorization, String(body)]).to.deep.equal(['POST', '/orders/7', `Bearer ${KEY}`, '{"note":"é"}'])
    expect(headers.traceparent).to.include(trace)
    expect(headers.tracestate).to.equal('rojo=1')
  })

  it('lets no input leave its segment of the path, or change a parameter of the URL', async () => {
    const name = await endpoint('/users/{id}/name?role=guest&q={q}', { method: 'get' })
    await caller.call(name, { id: '?#@ %2e', q: 'a&role=admin', tag: ['x', 'y'] })
    for (const id of ['..', '.', '', '../admin', 'a\\b', '..;', {}, undefined]) { await failure(caller.call(name, { id, q: '' }), 'INVALID_INPUT', '"id"') }
    await failure(caller.call(name, { id: 1, q: '', Role: 'admin' }), 'INVALID_INPUT', '"Role"')
    expect(seen.map(({ url }) => url)).to.deep.equal(['/users/%3F%23%40%20%252e/name?role=guest&q=a%26role%3Dadmin&tag=x&tag=y'])
    await failure(expose(provider, { http: 'http://127.0.0.1:{port}/', capability: 'any' }), 'INVALID_CONFIG', 'never in its host')
  })

  it('follows a redirect within the host, and none that leaves it or drops the body', async () => {
    let strays = 0
    const other = await Upstream.start(network, (_, response) => { response.end(String(++strays)) })
    const name = await endpoint('/old', { headers: { 'x-api-key': KEY } })
    const moved = (status: number, location: string): Reply => (response, { url }) => { url === '/old' ? response.writeHead(status, { location }).end() : response.writeHead(200, { 'content-type': 'text/plain' }).end(url) }
    reply = moved(307, '/new')
    expect(await caller.call(name, {})).to.equal('/new')
    reply = moved(302, '/new')
    await failure(caller.call(name, {}), 'HANDLER_FAILED', 'drop the body')
    reply = moved(307, other.url)
    await failure(caller.call(name, {}), 'HANDLER_FAILED', 'another host')
    expect(strays).to.equal(0)
  })

  it('keeps its secrets out of the card, results and errors', async () => {
    const name = await endpoint('/?key=q-0123456789', { headers: { authorization: `Bearer ${KEY}`, 'x-other': 'h-0123456789' } })
    reply = replying('application/json', JSON.stringify({ echo: [`${KEY} q-0123456789`] }))
    expect(await caller.call(name, {})).to.deep.equal({ echo: ['[masked] [masked]'] })
    reply = replying('application/json', JSON.stringify({ wrong: `${KEY} h-0123456789` }), 401)
    const error = await failure(caller.call(name, {}), 'DENIED', '401')
    expect(JSON.stringify([error, error.cause, await caller.find(name)])).not.to.match(/0123456789|127\.0\.0\.1/)
  })

  it('turns statuses into codes, and repeats only what surely did not run', async () => {
    const name = await endpoint()
    for (const [status, code] of [[400, 'INVALID_INPUT'], [404, 'HANDLER_FAILED'], [500, 'HANDLER_FAILED'], [503, 'UNAVAILABLE'], [504, 'OUTCOME_UNKNOWN']] as const) {
      reply = replying('application/problem+json', '{"why":"no"}', status)
      expect((await failure(caller.call(name, {}), code, '"why"')).details).to.deep.include({ status, body: { why: 'no' } })
    }
    reply = replying('text/plain', 'slow down', 429, { 'retry-after': '3600' })
    expect((await failure(caller.call(name, {}), 'RATE_LIMITED')).details.retryAfter).to.equal(3_600_000)
    expect(seen).to.have.length(6)
  })

  it('moves a call to a replica when the endpoint is down', async () => {
    const dead = await Upstream.start(network, () => {})
    dead.down()
    const capability = await endpoint()
    await exposing(network, await network.agent('replica'), { http: dead.url, capability })
    expect(await Promise.all(range(4).map(async () => caller.call(capability, {})))).to.deep.equal(range(4).map(() => ({ ok: true })))
  })

  it('ends the request when the caller cancels, or its deadline passes', async () => {
    const name = await endpoint()
    const [abort, clock] = [new AbortController(), new SteppedClock(network.platform.clock)]
    const hasty = await network.agent('hasty', {}, { clock })
    for (const [code, giveUp] of [['CANCELLED', () => { abort.abort() }], ['TIMEOUT', () => { clock.step(MINUTE) }]] as const) {
      const arrived = nextRequest()
      const outcome = failure(hasty.call(name, {}, code === 'TIMEOUT' ? { timeout: MINUTE } : { signal: abort.signal }), code)
      const closed = once(await arrived, 'close')
      giveUp()
      await Promise.all([outcome, closed])
    }
  })

  it('streams events and lines as they come, and takes a cut for an error', async () => {
    const name = await endpoint()
    reply = replying('text/event-stream', ': hello\r\ndata: {"n":1}\r\n\r\nevent: tick\ndata: 42\n\n')
    expect(await collect(caller.stream(name))).to.deep.equal([{ n: 1 }, { event: 'tick', data: '42' }])
    reply = replying('application/x-ndjson', '1\n\n"two"')
    expect(await caller.call(name)).to.deep.equal([1, 'two'])
    for (const [type, body] of [['text/event-stream', 'data: 1\n\ndata: hal'], ['application/x-ndjson', '1\n{"hal']]) {
      reply = replying(type, body)
      await failure(caller.call(name), 'OUTCOME_UNKNOWN', 'in the middle')
    }
    reply = response => { response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n') }
    const items = caller.stream(name)
    expect((await items.next()).value).to.equal('first')
    upstream.cut()
    await failure(items.next(), 'OUTCOME_UNKNOWN', 'cut short')
    reply = response => { response.writeHead(200, { 'content-length': 100 }).write('half', () => { response.destroy() }) }
    await failure(caller.call(name), 'OUTCOME_UNKNOWN')
  })

  it('speaks XML, in which input stays text', async () => {
    const name = await endpoint('/', { codec: 'xml' })
    reply = replying('text/xml', Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><zip id="1">007 é &#233; &amp;lt;</zip>', 'latin1'))
    expect(await caller.call(name, { order: { '@id': '"><x', item: ['<a>&', 2] } })).to.deep.equal({ zip: { '@id': '1', '#text': '007 é é &lt;' } })
    await caller.call(name, { city: 'Oslo' })
    expect(seen.map(({ body }) => String(body).replace(/^<\?.*?\?>/, ''))).to.deep.equal([
      '<order id="&quot;&gt;&lt;x"><item>&lt;a&gt;&amp;</item><item>2</item></order>',
      '<request><city>Oslo</city></request>'
    ])
    await failure(caller.call(name, { 'a><admin': 1 }), 'INVALID_INPUT', 'not an XML name')
    for (const body of ['<a><b></a>', '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>']) {
      reply = replying('application/xml', body)
      await failure(caller.call(name, {}), 'INVALID_OUTPUT')
    }
  })

  it('speaks MessagePack, and the user\'s own format', async () => {
    reply = replying('application/x-msgpack', Buffer.concat([Buffer.from([0x92]), pack(1_700_000_000_000n), pack(Buffer.from('hi'))]))
    expect(await caller.call(await endpoint('/', { codec: 'msgpack' }), { bytes: Uint8Array.of(1) })).to.deep.equal([1_700_000_000_000, Buffer.from('hi')])
    expect(unpack(seen[0].body)).to.deep.equal({ bytes: Buffer.of(1) })

    const codec = { contentType: 'text/csv', encode: (row: unknown) => (row as string[]).join(), decode: (body: Uint8Array) => Buffer.from(body).toString().split(',') }
    reply = replying('text/csv', 'c,d')
    expect(await caller.call(await endpoint('/', { codec }), ['a', 'b'])).to.deep.equal(['c', 'd'])
    expect([seen[1].headers['content-type'], String(seen[1].body)]).to.deep.equal(['text/csv', 'a,b'])
  })

  it('applies its own adapters, and a caller\'s', async () => {
    await endpoint('/', { capability: 'weather', adapters: [{ capability: 'weather', input: { q: 'input.city' }, output: { city: 'input.city', fine: 'output.ok' } }] })
    const tourist = await network.agent('tourist', { adapters: [{ capability: 'weather', input: { city: 'input.town' } }] })
    expect(await tourist.call('weather', { town: 'Oslo' })).to.deep.equal({ city: 'Oslo', fine: true })
    expect(String(seen[0].body)).to.equal('{"q":"Oslo"}')
    await failure(caller.call('weather', {}), 'INVALID_INPUT', 'adapter')
  })

  it('lets running calls finish when it stops', async () => {
    const { exposed } = await exposing(network, provider, { http: upstream.url, capability: 'slow' })
    const arrived = nextRequest()
    const result = caller.call('slow')
    const response = await arrived
    const stopped = exposed.stop()
    expect(await Promise.race([stopped, caller.find('slow').then(() => 'waiting')])).to.equal('waiting')
    response.writeHead(200, { 'content-type': 'text/plain' }).end('done')
    await stopped
    expect([await result, await caller.find('slow')]).to.deep.equal(['done', []])
  })
})
