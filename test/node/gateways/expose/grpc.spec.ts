import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { Server, ServerCredentials, status } from '@grpc/grpc-js'
import { loadSync } from '@grpc/proto-loader'
import { expect } from 'aegir/chai'
import { expose } from '../../../../node/gateways/index.ts'
import { TestNetwork } from '../../../fixtures/network.ts'
import { collect, failure, until } from '../../../fixtures/outcomes.ts'
import { exposing } from '../../../fixtures/upstream.ts'
import type { Exposed } from '../../../../node/gateways/index.ts'
import type { Agent } from '../../../../node/index.ts'
import type { ServerDuplexStream, ServerReadableStream, ServerUnaryCall, ServerWritableStream, ServiceDefinition, sendUnaryData } from '@grpc/grpc-js'

const PROTO = `syntax = "proto3";
package shop;
import "count.proto";
message Order {
  enum Size { SMALL = 0; LARGE = 1; }
  string buyer_name = 1;
  int64 id = 2;
  Size size = 3;
  map<string, Count> items = 4;
  bytes photo = 5;
  repeated Order parts = 6;
}
service Till {
  rpc Echo (Order) returns (Order);
  rpc Inspect (Count) returns (Order);
  rpc CountTo (Count) returns (stream Count);
  rpc Sum (stream Count) returns (Count);
  rpc Double (stream Count) returns (stream Count);
}`

interface Count { n: number }

describe('exposing a gRPC service', () => {
  const network = new TestNetwork()
  const proto = join(network.home, 'shop.proto')
  let caller: Agent, provider: Agent, server: Server, exposed: Exposed
  let port = 0
  let cancelled: Promise<unknown>

  async function serve (): Promise<void> {
    server = new Server()
    server.addService(loadSync(proto, { keepCase: true, longs: String, defaults: true })['shop.Till'] as ServiceDefinition, {
      Echo: ({ request }: ServerUnaryCall<object, object>, done: sendUnaryData<object>) => { done(null, request) },
      Inspect (call: ServerUnaryCall<Count, object>, done: sendUnaryData<object>) {
        if (call.request.n !== 0) { done({ code: call.request.n, details: 'as asked' }); return }
        done(null, { buyer_name: JSON.stringify({ ...call.metadata.getMap(), left: Number(call.getDeadline()) - Date.now() }) })
      },
      CountTo (call: ServerWritableStream<Count, Count>) {
        cancelled = once(call, 'cancelled')
        for (let n = 1; n <= Math.abs(call.request.n); n++) { call.write({ n }) }
        if (call.request.n === 3) { call.emit('error', { code: status.DATA_LOSS, details: 'lost count' }) } else if (call.request.n > 0) { call.end() }
      },
      Sum: (call: ServerReadableStream<Count, Count>, done: sendUnaryData<Count>) => { void collect<Count>(call).then(all => { done(null, { n: all.reduce((sum, { n }) => sum + n, 0) }) }) },
      Double: (call: ServerDuplexStream<Count, Count>) => { call.on('data', ({ n }: Count) => call.write({ n: 2 * n })).on('end', () => call.end()) }
    })
    port = await promisify(server.bindAsync.bind(server))(`127.0.0.1:${port}`, ServerCredentials.createInsecure())
  }

  before(async () => {
    writeFileSync(proto, PROTO)
    writeFileSync(join(network.home, 'count.proto'), 'syntax = "proto3"; package shop; message Count { int32 n = 1; }')
    await Promise.all([network.startHub(), serve()]);
    [caller, provider] = await Promise.all([network.agent('caller'), network.agent('provider')])
    network.onStop(() => { server.forceShutdown() })
    exposed = (await exposing(network, provider, { grpc: `127.0.0.1:${port}`, proto, headers: { 'X-Shop': 'north' } })).exposed
  })

  after(async () => network.stop())

  it('calls all four kinds of method', async () => {
    const order = { buyer_name: 'Ada', id: '9007199254740993', size: 'LARGE', items: { tea: { n: 2 } }, photo: Buffer.of(1, 2), parts: [] }
    expect(await caller.call('shop.Till.Echo', order)).to.deep.equal(order)
    expect(await collect(caller.stream('shop.Till.CountTo', { n: 2 }))).to.deep.equal([{ n: 1 }, { n: 2 }])
    expect(await caller.call('shop.Till.Sum', [{ n: 1 }, { n: 2 }])).to.deep.equal({ n: 3 })
    expect(await caller.call('shop.Till.Double', [{ n: 1 }, { n: 2 }])).to.deep.equal([{ n: 2 }, { n: 4 }])
  })

  it('refuses input that protobuf would silently change', async () => {
    for (const [input, field] of [[{ buyerName: 'Ada' }, 'buyerName'], [{ size: 'HUGE' }, 'size'], [{ parts: [{ items: { tea: { n: 'many' } } }] }, 'tea.n'], [{ items: { tea: { n: 2 ** 31 } } }, 'tea.n']] as const) {
      await failure(caller.call('shop.Till.Echo', input), 'INVALID_INPUT', field)
    }
  })

  it('carries the deadline, the trace and the metadata', async () => {
    const trace = 'ab'.repeat(16)
    const reply = await caller.call('shop.Till.Inspect', {}, { timeout: 100_000, traceparent: `00-${trace}-${'cd'.repeat(8)}-01` }) as Record<string, string>
    const seen = JSON.parse(reply.buyer_name)
    expect(seen.left).to.be.within(50_000, 101_000)
    expect([seen['x-shop'], seen.traceparent.split('-')[1]]).to.deep.equal(['north', trace])
  })

  it('turns statuses into codes, also after some items', async () => {
    for (const [n, code] of [[status.INVALID_ARGUMENT, 'INVALID_INPUT'], [status.PERMISSION_DENIED, 'DENIED'], [status.NOT_FOUND, 'HANDLER_FAILED']] as const) {
      expect((await failure(caller.call('shop.Till.Inspect', { n }), code, 'as asked')).details.status).to.equal(status[n])
    }
    const items: unknown[] = []
    await failure(collect(caller.stream('shop.Till.CountTo', { n: 3 }), items), 'HANDLER_FAILED', 'lost count')
    expect(items).to.have.length(3)
  })

  it('cancels a stream that its caller leaves', async () => {
    const items = caller.stream('shop.Till.CountTo', { n: -1 })
    expect((await items.next()).value).to.deep.equal({ n: 1 })
    await items.return?.()
    await cancelled
  })

  it('takes a cut stream for an error, and withdraws until the server is back', async () => {
    const items = caller.stream('shop.Till.CountTo', { n: -1 })
    await items.next()
    server.forceShutdown()
    await failure(items.next(), 'OUTCOME_UNKNOWN')
    await until(() => exposed.capabilities.length === 0)
    await failure(expose(provider, { grpc: `127.0.0.1:${port}`, proto }), 'UNAVAILABLE', 'cannot be reached')
    await serve()
    await until(() => exposed.capabilities.length === 5)
    expect(await caller.call('shop.Till.Sum', [])).to.deep.equal({ n: 0 })
  })

  it('names a file that it cannot load', async () => {
    await failure(expose(provider, { grpc: `127.0.0.1:${port}`, proto: 'missing.proto' }), 'INVALID_CONFIG', 'missing.proto')
  })
})
