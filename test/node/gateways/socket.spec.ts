import { once } from 'node:events'
import { expect } from 'aegir/chai'
import { WebSocket } from 'ws'
import { TestSocket, testGateway } from '../../fixtures/gateway.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { failure, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import type { Agent } from '../../../node/index.ts'
import type { TestGateway } from '../../fixtures/gateway.ts'

describe('the WebSocket door', () => {
  const network = new TestNetwork()
  let gateway: TestGateway, agent: Agent

  async function providing (capability: string, options = {}, at = gateway): Promise<TestSocket> {
    const client = await TestSocket.open(at)
    expect(await client.ask('provide', { capability, options })).to.include({ type: 'result' })
    return client
  }

  async function answer (client: TestSocket, ...frames: object[]): Promise<void> {
    const { run } = await client.next({ type: 'run' })
    for (const frame of frames) { client.send({ ...frame, run }) }
  }

  before(async () => {
    await network.startHub()
    ;[gateway, agent] = await Promise.all([testGateway(network), network.agent('agent')])
    await agent.provide('context', (_, { caller, traceId, session, timeLeft }) => ({ name: caller.name, traceId, session: session?.id, timeLeft }))
  })
  after(async () => network.stop())

  it('checks the token and the origin before it upgrades, and takes a token as a browser can send it', async () => {
    const outcome = async (protocols: string[], origin?: string): Promise<string> => {
      const socket = new WebSocket(`${gateway.url}/v1/ws`, protocols, { origin })
      return once(socket, 'open').then(() => socket.protocol, (err: Error) => err.message.slice(-3))
    }
    const protocols = [`bearer.${Buffer.from(gateway.token).toString('base64url')}`, 'reach.v1']
    expect([await outcome([]), await outcome(protocols, 'https://other.example'), await outcome(protocols)]).to.deep.equal(['401', '403', 'reach.v1'])
  })

  it('fails a bad request alone, and closes on a frame that names none', async () => {
    const client = await TestSocket.open(gateway)
    expect((await client.ask('cal')).error?.message).to.include('"cal" is not a type')
    expect((await client.ask('call', { capability: 'context', inptu: 1 })).error?.message).to.include('Did you mean "input"?')
    client.socket.send('{"type":"call","id":77,"capability":"context","input":9007199254740993}')
    expect((await client.next({ id: 77 })).error?.code).to.equal('INVALID_INPUT')
    expect(await client.ask('call', { capability: 'context' })).to.include({ type: 'result' })
    client.socket.send('{')
    expect(await client.closed).to.equal(1008)
    expect(client.unread[0].error?.message).to.include('not JSON')
  })

  it('streams no more than the client has room for, and cancels', async () => {
    let isClosed = false
    await agent.provide('endless', async function * () { try { for (let n = 0; ; n++) { yield n } } finally { isClosed = true } })
    const client = await TestSocket.open(gateway)
    const id = client.start('stream', { capability: 'endless', window: 2 })
    client.send({ type: 'more', id, count: 1 })
    await client.next({ id, value: 2 })
    await client.ask('call', { capability: 'context' })
    client.send({ type: 'cancel', id })
    expect((await client.next({ id, type: 'error' })).error?.code).to.equal('CANCELLED')
    expect(client.unread.map(({ value }) => value)).to.deep.equal([0, 1])
    await until(() => isClosed)
  })

  it('provides: results, items, progress, errors and handoffs reach the caller, and the schema holds', async () => {
    const client = await providing('outside', { input: { type: 'number' }, breaker: false })
    const call = async (...frames: object[]): Promise<unknown> => (await Promise.all([agent.call('outside', 1, { onProgress: value => progress.push(value) }), answer(client, ...frames)]))[0]
    const progress: unknown[] = []
    expect(await call({ type: 'progress', value: 'half' }, { type: 'result', value: 7 })).to.equal(7)
    expect(progress).to.deep.equal(['half'])
    expect(await call({ type: 'item', value: 1 }, { type: 'item', value: 2 }, { type: 'end' })).to.deep.equal([1, 2])
    expect(await call({ type: 'end' })).to.deep.equal([])
    expect(await call({ type: 'handoff', capability: 'context' })).to.include({ name: 'gateway' })
    await failure(call({ type: 'error', error: { message: 'no' } }), 'HANDLER_FAILED')
    await failure(call({ type: 'error', error: { code: 'DENIED', message: 'no' } }), 'DENIED')
    await failure(call({ type: 'item' }, { type: 'result' }), 'INVALID_OUTPUT')
    await failure(agent.call('outside', 'one'), 'INVALID_INPUT')
  })

  it('gives a run\'s own calls its trace, session, deadline and cancellation', async () => {
    const [client, held, cancel] = [await providing('outer'), new HeldHandler(), new AbortController()]
    await agent.provide('held', held.handler)
    const outer = failure(agent.call('outer', 1, { session: 's', timeout: 100_000, signal: cancel.signal }), 'CANCELLED')
    const { run, context } = await client.next({ type: 'run' })
    const { value } = await client.ask('call', { capability: 'context', parent: run })
    expect(value).to.include({ traceId: context?.traceId, session: 's' }).and.have.property('timeLeft').within(1, 100_000)
    await client.ask('session.set', { parent: run, key: 'k', value: 5 })
    expect(await agent.session('s').get('k')).to.equal(5)
    client.start('call', { capability: 'held', parent: run })
    await held.started()
    cancel.abort()
    await Promise.all([outer, held.aborted(), client.next({ type: 'cancel', run })])
    held.release()
  })

  it('withdraws what a dropped client provided, and its cut stream is an error', async () => {
    const client = await providing('dropped')
    const items = agent.stream('dropped')
    await Promise.all([items.next(), answer(client, { type: 'item', value: 1 })])
    client.socket.terminate()
    await failure(items.next(), 'OUTCOME_UNKNOWN')
    await until(async () => (await agent.find('dropped')).length === 0)
  })

  it('shares calls among clients that offer alike, and gives one\'s task to another when it drops', async () => {
    const [first, second] = [await providing('shared'), await providing('shared')]
    expect((await (await TestSocket.open(gateway)).ask('provide', { capability: 'shared', options: { version: '2.0.0' } })).error?.code).to.equal('INVALID_CONFIG')
    const task = await agent.submit('shared')
    await first.next({ type: 'run' })
    first.socket.terminate()
    await answer(second, { type: 'result', value: 'second' })
    expect(await task.result()).to.equal('second')
  })

  it('drops a client that has fallen silent', async () => {
    const clock = new SteppedClock(network.platform.clock)
    const client = await providing('silent', {}, await testGateway(network, { agent: await network.agent('watchful') }, { clock }))
    client.socket.pause()
    clock.step(61_000)
    await until(async () => (await agent.find('silent')).length === 0)
    client.socket.terminate()
  })

  it('joins a client with an invite as an agent of its own, the same each time', async () => {
    const invite = await network.hub.invite({ name: 'guest', uses: 1 })
    const visit = async (pasted: string): Promise<unknown> => {
      const client = await TestSocket.open(gateway)
      const { value } = await client.ask('join', { name: 'guest', invite: pasted })
      expect((await client.ask('call', { capability: 'context' })).value).to.include({ name: 'guest' })
      client.socket.close()
      await client.closed
      await until(() => agent.peers().every(({ name }) => name !== 'guest'))
      return value
    }
    expect(await visit(invite)).to.deep.equal(await visit(`"${invite.replace(/.{70}/g, '$&\n')}"`)).and.include({ name: 'guest' })
  })

  it('keeps a client\'s agent to the interfaces that the gateway listens on', async () => {
    const hosts: string[] = []
    const real = network.platform.network
    const narrow = await testGateway(network, { name: 'narrow' }, { network: Object.assign(Object.create(real), { listen: async (...given: Parameters<typeof real.listen>) => { hosts.push(given[0].host); return real.listen(...given) } }) })
    hosts.length = 0
    await (await TestSocket.open(narrow)).ask('join', { name: 'local', invite: await network.hub.invite() })
    expect([...new Set(hosts)]).to.deep.equal(['127.0.0.1'])
  })

  it('gives a kept key to no other invite, and lets a client that failed to join do nothing', async () => {
    const client = await TestSocket.open(gateway)
    for (const name of ['guest', 'agent']) { expect((await client.ask('join', { name, invite: await network.hub.invite({ name: 'else' }) })).type).to.equal('error') }
    expect((await client.ask('call', { capability: 'context' })).error?.code).to.equal('DENIED')
  })

  it('lets running calls finish when the gateway stops', async () => {
    const leaving = await testGateway(network, { name: 'leaving' })
    const client = await providing('last', {}, leaving)
    const result = agent.call('last')
    const { run } = await client.next({ type: 'run' })
    const stopped = leaving.stop()
    await until(async () => (await agent.find('last')).length === 0)
    client.send({ type: 'result', run, value: 'done' })
    expect([await result, await client.closed]).to.deep.equal(['done', 1001])
    await stopped
  })
})
