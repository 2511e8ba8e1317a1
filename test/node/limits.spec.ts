import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { toReachError } from '../../protocols/failure.ts'
import { KiB, MiB } from '../../protocols/limits.ts'
import { askHub } from '../fixtures/admin-client.ts'
import { testGateway } from '../fixtures/gateway.ts'
import { holds, names, packedAs, text } from '../fixtures/limits.ts'
import { LOOPBACK, TestNetwork } from '../fixtures/network.ts'
import { failure, range } from '../fixtures/outcomes.ts'
import type { Agent } from '../../node/index.ts'
import type { Failure } from '../../protocols/failure.ts'

describe('a stated limit holds exactly, for', function () {
  this.timeout(300_000)
  const network = new TestNetwork()
  let provider: Agent
  let caller: Agent

  before(async () => {
    await network.startHub({ dataDir: false, http: { port: 0 } })
    provider = await network.agent('provider')
    caller = await network.agent('caller')
    await provider.provide('ignore', () => 0)
    await provider.provide('halt', () => { throw new Error('far enough') })
    await provider.provide('echo', value => value)
    await provider.provide('text', length => text(Number(length)))
    await provider.provide('state', (_, ctx) => ctx.tracestate?.length)
    await provider.provide('hand', (size, ctx) => ctx.handoff('ignore', 0, { context: packedAs(Number(size)) }))
    await provider.provide('report', (size, ctx) => { ctx.progress(packedAs(Number(size))) })
    await Promise.all(range(17).map(async hop => provider.provide(`hop.${hop}`, (length, ctx) => hop + 1 === length ? 'end' : ctx.handoff(`hop.${hop + 1}`, length))))
  })
  after(async () => network.stop())

  // The map, its field's name and the text's length take 9 bytes.
  holds('metadata', 16 * KiB, 'TOO_LARGE', 'metadata is larger than the limit of 16 KiB', async size => caller.call('ignore', 0, { metadata: { note: text(size - 9) } }))
  holds('an expression', 4096, 'INVALID_CONFIG', '4096', async size => caller.find('ignore', { where: `'${text(size - 8)}' != ''` }))
  holds('a capability\'s name', 200, 'INVALID_CONFIG', '200', async size => provider.provide(text(size), () => 0))
  holds('an agent\'s name', 63, 'INVALID_CONFIG', '63', async size => network.agent(text(size), { dataDir: false }))
  holds('an agent\'s addresses', 32, 'INVALID_CONFIG', '32', async count => network.agent('roomy', { dataDir: false, listen: range(count).map(() => LOOPBACK) }))
  holds('a rating', 5, 'INVALID_CONFIG', 'score', async score => caller.rate('ignore', provider.id, score))

  it('a tracestate', async () => {
    const traceparent = `00-${'1'.repeat(32)}-${'1'.repeat(16)}-01`
    const arrived = async (size: number): Promise<unknown> => caller.call('state', 0, { traceparent, tracestate: `a=${text(254)},b=${text(size - 259)}` })

    expect([await arrived(512), await arrived(513)]).to.deep.equal([512, 256])
  })

  holds('a handoff\'s context', 256 * KiB, 'TOO_LARGE', '256 KiB', async size => caller.call('hand', size))
  holds('a chain of handoffs', 16, 'HANDLER_FAILED', '16', async length => caller.call('hop.0', length))

  holds('a session\'s id', 256, 'INVALID_CONFIG', '256', async size => caller.call('ignore', 0, { session: text(size) }))
  holds('a session\'s key', 256, 'INVALID_INPUT', '256', async size => caller.session().set(text(size), 1))
  holds('a session\'s type of event', 256, 'INVALID_INPUT', '256', async size => caller.session().append(text(size), 1))
  holds('a session\'s value', MiB, 'TOO_LARGE', '1 MiB', async size => provider.session(caller.session()).set('big', packedAs(size)))
  holds('a session\'s events', 10_000, 'TOO_LARGE', 'full', async count => {
    const session = caller.session()
    await Promise.all(range(count).map(async number => session.append('step', number)))
  })

  holds('a task\'s input and result', 63 * MiB, 'TOO_LARGE', '63 MiB', async size => (await caller.submit('echo', packedAs(size))).result())
  holds('a task\'s progress', MiB, 'TOO_LARGE', '1 MiB', async size => (await caller.submit('report', size)).result())

  holds('a topic', 200, 'INVALID_INPUT', '200', async size => caller.publish(text(size), 1))
  holds('an agent\'s patterns', 1000, 'TOO_LARGE', '1000', async count => {
    const listener = await network.agent('listener', { dataDir: false })
    await Promise.all(names(count).map(async name => listener.subscribe(`news.${name}`, () => {}))).finally(async () => listener.stop({ grace: 0 }))
  })

  holds('a workflow\'s steps', 1000, 'INVALID_CONFIG', '1000', async count => caller.workflow({ name: 'long', steps: Object.fromEntries(names(count).map(name => [name, { capability: 'ignore' }])) }))
  holds('a step\'s items', 10_000, 'TOO_LARGE', '10000', async count => {
    const workflow = await caller.workflow({ name: 'wide', steps: { each: { map: 'input', capability: 'halt', concurrency: 1 } } })
    // The list was taken if its first item ran.
    await (await workflow.run(range(count))).result().catch((err: Error) => { if (!err.message.includes('far enough')) { throw err } })
  })

  holds('a tenant\'s rules', 5000, 'INVALID_CONFIG', '5000', count => network.hub.checkPolicy({ policies: [{ tenant: 'a', rules: names(count).map(caller => ({ action: 'allow', caller, capabilities: 'x' })) }] }))
  holds('a tenant\'s names and patterns', 20_000, 'INVALID_CONFIG', '20000', count => network.hub.checkPolicy({ policies: [{ tenant: 'a', rules: [{ action: 'allow', caller: 'c', capabilities: names(count - 1) }] }] }))
  holds('a quota\'s queue', 10_000, 'INVALID_CONFIG', '10000', queue => network.hub.checkPolicy({ policies: [{ tenant: 'a', quotas: [{ rate: 1, queue }] }] }))
  holds('an audit search', 10_000, 'INVALID_CONFIG', '10000', async limit => network.hub.audit({ limit }))
  holds('a hub\'s tokens', 1000, 'OVERLOADED', '1000', count => {
    for (const name of names(count).slice(network.hub.tokens.list().length)) { network.hub.tokens.create({ name, scopes: ['read'] }) }
  })
  holds('the result of the console\'s call', MiB, 'TOO_LARGE', '1 MiB', async size => {
    const { url = '', token } = network.hub
    const { body: { error } } = await askHub<{ error?: Failure }>({ url }, token, 'POST /capabilities/text/calls', { input: size - 2 })
    if (error !== undefined) { throw toReachError(error) }
  })

  holds('the most that a gateway may take in a body', 256 * MiB, 'INVALID_CONFIG', 'maxBody', async maxBody => testGateway(network, { agent: caller, maxBody }))
  holds('the size of a recording', 512 * MiB, 'INVALID_CONFIG', 'maxBytes', async maxBytes => network.agent('recorded', { record: { file: join(network.home, `${maxBytes}.rec`), maxBytes } }))

  it('a body, at a gateway', async () => {
    const gateway = await testGateway(network, { agent: caller, maxBody: KiB })
    const status = async (size: number): Promise<number> => (await gateway.send('/v1/call/ignore', { json: text(size - 2) })).status

    expect([await status(KiB), await status(KiB + 1)]).to.deep.equal([200, 413])
  })

  it('the nesting of JSON, at a gateway', async () => {
    const gateway = await testGateway(network, { agent: caller })
    const status = async (depth: number): Promise<number> => (await gateway.send('/v1/call/ignore', { method: 'POST', body: '['.repeat(depth) + ']'.repeat(depth) })).status

    expect([await status(100), await status(101)]).to.deep.equal([200, 413])
  })

  for (const [route, limit, json] of [['POST /invites', 64 * KiB, '{}'], ['POST /policy/check', 4 * MiB, '{"policies":[]}']] as const) {
    it(`the body of ${route}, at a hub`, async () => {
      const [method, path] = route.split(' ')
      const { url = '', token } = network.hub
      const status = async (size: number): Promise<number> => (await fetch(`${url}/api/v1${path}`, { method, body: json.padEnd(size), headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' } })).status

      expect(await status(limit)).to.be.within(200, 201)
      expect(await status(limit + 1)).to.equal(413)
    })
  }

  it('a capability\'s queue, by default', async () => {
    const { promise, resolve } = Promise.withResolvers<void>()
    await provider.provide('narrow', { concurrency: 1 }, async () => promise)
    await caller.find('narrow')
    const taken = Promise.all(range(1 + 256).map(async () => caller.call('narrow')))

    await failure(caller.call('narrow'), 'OVERLOADED')

    resolve()
    await taken
  })
})
