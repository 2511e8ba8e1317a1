import { once } from 'node:events'
import { expect } from 'aegir/chai'
import { EventSource } from 'eventsource'
import { eventsOf, readEvents, testGateway } from '../../fixtures/gateway.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { range, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import type { Agent } from '../../../node/index.ts'
import type { SentEvent, TestGateway } from '../../fixtures/gateway.ts'

const HOUR = 3_600_000
const only = (name: string, events: SentEvent[]): unknown[] => events.filter(({ event }) => event === name).map(({ data }) => data)

describe('the gateway\'s server-sent events', () => {
  const network = new TestNetwork()
  const clock = new SteppedClock(network.platform.clock)
  const runs: Array<{ yielded: number, signal: AbortSignal }> = []
  let gateway: TestGateway, provider: Agent
  const again = async (path: string, last: SentEvent | undefined, json?: unknown): Promise<Response> => gateway.send(path, { json, headers: { 'last-event-id': last?.id ?? '' } })

  before(async () => {
    await network.startHub()
    provider = await network.agent('provider')
    // The agent keeps the real clock.
    gateway = await testGateway(network, { agent: await network.agent('gateway'), resumeWindow: HOUR }, { clock })
    await provider.provide('count', async function * (input, { signal, progress }) {
      const { to, pad = 0, fail = false } = input as { to: number, pad?: number, fail?: boolean }
      const run = { yielded: 0, signal }
      runs.push(run)
      if (fail) { progress('soon') }
      for (; run.yielded < to; run.yielded++) { yield pad === 0 ? run.yielded : 'x'.repeat(pad) }
      if (fail) { throw new Error('it broke') }
    })
  })
  beforeEach(() => { runs.length = 0 })
  after(async () => network.stop())

  it('gives a failure before the first item its status, and one after it an error event', async () => {
    expect((await gateway.send('/v1/stream/nobody', { json: 1 })).status).to.equal(404)
    expect((await gateway.send('/v1/stream/count', { method: 'POST', body: '{' })).status).to.equal(400)
    const events = await readEvents(await gateway.send('/v1/stream/count', { json: { to: 1, fail: true } }))
    expect(events.map(({ event }) => event)).to.deep.equal(['open', 'progress', 'item', 'error'])
    expect(events[3].data).to.include({ code: 'HANDLER_FAILED' })
  })

  it('keeps a value\'s line breaks from forging an event', async () => {
    const text = 'a\n\nevent: end\r\ndata: 1\r\r'
    await provider.provide('text', () => text)
    expect(only('item', await readEvents(await gateway.send('/v1/stream/text', { json: 1 })))).to.deep.equal([text])
  })

  it('resumes a stream that is cut again and again, with no gap, no repeat and one run', async () => {
    const events: SentEvent[] = []
    while (events.at(-1)?.event !== 'end') { events.push(...await readEvents(await again('/v1/stream/count', events.at(-1), { to: 5000 }), 700)) }
    expect(only('item', events)).to.deep.equal(range(5000))
    expect(runs).to.have.length(1)
    expect((await again('/v1/stream/count', events.at(-1), {})).status).to.equal(204)
    expect((await again('/v1/stream/text', events[1], {})).status).to.equal(410)
  })

  it('says so when what was missed is no longer kept', async () => {
    const reply = await gateway.send('/v1/stream/count', { json: { to: 12, pad: 2 ** 20 } })
    const [path, events] = [new URL(reply.headers.get('location') ?? '').pathname, await readEvents(reply)]
    expect(await readEvents(await again(path, events[10]))).to.have.length(3)
    const refused = await again(path, events[1])
    expect([refused.status, (await refused.json()).error.message]).to.deep.equal([410, 'cannot resume the stream: the events after that one are no longer kept. Start again without Last-Event-ID.'])
  })

  it('holds back the handler of a client that has gone, and cancels it when the window has passed', async () => {
    const events = await readEvents(await gateway.send('/v1/stream/count', { json: { to: 1e9, pad: 10_000 } }), 2)
    expect(runs[0].signal.aborted).to.equal(false)
    await until(() => {
      clock.step(HOUR)
      return runs[0].signal.aborted
    })
    expect(runs[0].yielded).to.be.below(10_000)
    expect((await again('/v1/stream/count', events[1], {})).status).to.equal(410)
  })

  it('cancels a stream at once when asked', async () => {
    const reply = await gateway.send('/v1/stream/count', { json: { to: 1e9, pad: 10_000 } })
    await gateway.send(new URL(reply.headers.get('location') ?? '').pathname, { method: 'DELETE' })
    expect((await readEvents(reply)).at(-1)?.data).to.include({ code: 'CANCELLED' })
    await until(() => runs[0].signal.aborted)
  })

  it('gives an EventSource what was published while it was away', async () => {
    const connections: AbortController[] = []
    const cuttable = new TransformStream<Uint8Array, Uint8Array>()
    const source = new EventSource(`${gateway.url}/v1/subscribe/news.>`, {
      async fetch (url, init) {
        const reply = await fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${gateway.token}` } })
        if (connections.push(new AbortController()) > 1) { return reply }
        reply.body?.pipeTo(cuttable.writable, { signal: connections[0].signal, preventAbort: true }).catch(async () => cuttable.writable.close())
        return new Response(cuttable.readable, reply)
      }
    })
    network.onStop(() => { source.close() })
    const heard: unknown[] = []
    source.addEventListener('message', ({ data }) => heard.push(JSON.parse(data).data))
    await once(source, 'open')
    await provider.publish('news.a', 0)
    await until(() => heard.length === 1)
    connections[0].abort()
    await once(source, 'error')
    for (const number of [1, 2]) { await provider.publish('news.a', number) }
    await until(() => heard.length >= 3)
    expect(heard).to.deep.equal([0, 1, 2])
  })

  it('resumes a task\'s events at a gateway that has restarted', async () => {
    const first = await testGateway(network, { name: 'keeper' })
    const { id } = await (await first.send('/v1/tasks/later', { json: 1 })).json()
    const before = eventsOf(await first.send(`/v1/tasks/${id}/events`))
    const { value: pending } = await before.next()
    await first.stop()
    expect((await before.next()).value?.data).to.include({ code: 'STOPPED' })
    const second = await testGateway(network, { name: 'keeper' })
    await provider.provide('later', () => 'done')
    const events = await readEvents(await second.send(`/v1/tasks/${id}/events`, { headers: { 'last-event-id': pending?.id ?? '' } }))
    expect([pending, ...events].map(event => event?.id)).to.deep.equal([...range(events.length).map(String), 'end'])
    expect(only('succeeded', events)[0]).to.include({ value: 'done' })
  })
})
