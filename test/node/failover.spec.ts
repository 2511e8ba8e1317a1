import { expect } from 'aegir/chai'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import { startProgram } from '../fixtures/program.ts'
import { Proxy } from '../fixtures/proxy.ts'
import type { Agent, Handler, ProvideOptions } from '../../node/index.ts'

describe('several providers', () => {
  let network: TestNetwork
  let caller: Agent
  let proxy: Proxy

  async function provider (name: string, handler: Handler = () => name, options: ProvideOptions<undefined, undefined> = {}): Promise<Agent> {
    const agent = await network.agent(name)
    await agent.provide('work', options, handler)
    return agent
  }

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    proxy = new Proxy(network)
    caller = await network.agent('caller')
  })
  afterEach(async () => network.stop())

  it('spreads calls over them, and takes in a newcomer without asking', async () => {
    const [, b] = await Promise.all([provider('a'), provider('b')])
    expect(new Set(await Promise.all(range(100).map(async () => caller.call('work'))))).to.deep.equal(new Set(['a', 'b']))
    expect(await Promise.all(['b', b.id].map(async to => caller.call('work', null, { to })))).to.deep.equal(['b', 'b'])
    await provider('c')
    await until(async () => await caller.call('work') === 'c')
  })

  it('moves a call that was refused, but not one whose handler failed', async () => {
    const held = new HeldHandler()
    await provider('busy', held.handler, { concurrency: 1, queue: 0 })
    const occupying = caller.call('work')
    await held.started()
    let runs = 0
    await provider('free', input => {
      if (input === 'fail') { throw new Error(`failure ${++runs}`) }
      return 'free'
    })
    await caller.find('work')
    expect(new Set(await Promise.all(range(20).map(async () => caller.call('work'))))).to.deep.equal(new Set(['free']))
    await failure(caller.call('work', 'fail'), 'HANDLER_FAILED')
    expect([runs, held.runs.length]).to.deep.equal([1, 1])
    held.release()
    await occupying
  })

  it('moves only idempotent calls off a provider that is killed, and cuts no stream short in silence', async () => {
    const doomed = startProgram(network, 'provider')
    await doomed.printed(/ready/)
    const [charge, lookUp, stream] = [caller.call('charge'), caller.call('look.up'), caller.stream('count')]
    await Promise.all([stream.next(), doomed.printed(/(called\n){3}/)])
    const [spare, served] = [await network.agent('spare'), [] as string[]]
    for (const name of ['charge', 'look.up', 'count']) {
      await spare.provide(name, { idempotent: name !== 'charge' }, () => served.push(name))
      await caller.find(name)
    }
    await Promise.all([doomed.kill(), failure(charge, 'OUTCOME_UNKNOWN', '"charge" on "doomed"'), failure(collect(stream), 'OUTCOME_UNKNOWN'), lookUp])
    await caller.call('charge')
    expect(served).to.deep.equal(['look.up', 'charge'])
  })

  it('never repeats a call to a provider that has restarted', async () => {
    const [held, patient] = [new HeldHandler(), await network.agent('patient', {}, proxy.platform)]
    const first = await provider('worker', held.handler)
    const listen = network.hub.agents().find(({ id }) => id === first.id)?.addresses
    const result = failure(patient.call('work', 'before'), 'OUTCOME_UNKNOWN', 'restarted')
    await held.started()
    // The caller hears nothing of the stop, as with a crash.
    proxy.stall()
    await first.stop({ grace: 0 })
    const second = await network.agent('worker', { listen })
    await second.provide('work', held.handler)
    expect(second.id).to.equal(first.id)
    proxy.cut()
    await result
    held.release()
    await patient.call('work', 'after')
    expect(held.runs.map(({ input }) => input)).to.deep.equal(['before', 'after'])
  })

  it('steers new calls away from a silent provider, and fails none that it is running', async () => {
    const [held, patient] = [new HeldHandler(), await network.agent('patient', {}, proxy.platform)]
    await provider('silent', held.handler)
    const running = patient.call('work', 'kept')
    await held.started()
    const redialled = proxy.freeze()
    await provider('well')
    await patient.find('work')
    await redialled
    expect(new Set(await Promise.all(range(20).map(async () => patient.call('work'))))).to.deep.equal(new Set(['well']))
    held.release()
    proxy.cut()
    expect(await running).to.equal('kept')
    expect(held.runs).to.have.length(1)
  })
})
