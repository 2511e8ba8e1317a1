import { expect } from 'aegir/chai'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import { startProgram } from '../fixtures/program.ts'
import type { Agent } from '../../node/index.ts'
import type { Clock } from '../../protocols/clock.ts'

describe('stopping', () => {
  let network: TestNetwork
  let provider: Agent
  let caller: Agent
  let held: HeldHandler

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub({ dataDir: false })
    provider = await network.agent('provider', { dataDir: false })
    caller = await network.agent('caller', { dataDir: false })
    held = new HeldHandler()
  })
  afterEach(async () => network.stop())

  it('withdraws at once, and lets running work finish, its nested calls and large results too', async () => {
    await caller.provide('blob', () => Buffer.alloc(4_000_000))
    await provider.provide('held', async (input, ctx) => ctx.call(String(await held.handler(input, ctx))))
    const result = caller.call('held', 'blob')
    await held.started()
    const stopped = provider.stop()
    await failure(caller.call('held'), 'NO_PROVIDER')
    await until(() => network.hub.status().agents.offline === 1)
    held.release()
    expect(await result).to.have.length(4_000_000)
    await stopped
    await until(() => caller.peers().length === 0)
  })

  it('waits out no timer when its hub stops at the same moment', async () => {
    const real = network.platform.clock
    let isFrozen = false
    const clock: Clock = { ...real, after: (ms, callback) => real.after(ms, () => { if (!isFrozen || ms <= 1) { callback() } }) }
    const agent = await network.agent('agent', { dataDir: false }, { clock })
    isFrozen = true
    await Promise.all([network.hub.stop(), agent.stop()])
    await failure(agent.call('anything'), 'STOPPED')
  })

  it('cancels what still runs after the grace, which a second stop can shorten', async () => {
    await provider.provide('held', held.handler)
    const result = failure(caller.call('held'), 'OUTCOME_UNKNOWN', 'stopped')
    await held.started()
    await Promise.all([provider.stop(), provider.stop({ grace: 10 }), result, held.aborted()])
  })

  it('hands over the calls that it cuts short, if they had not started or are idempotent', async () => {
    await provider.provide('charge', { concurrency: 1 }, held.handler)
    await provider.provide('look.up', { idempotent: true }, held.handler)
    await Promise.all([caller.find('charge'), caller.find('look.up')])
    const started = failure(caller.call('charge', 'started'), 'OUTCOME_UNKNOWN')
    const handedOver = Promise.all([caller.call('charge', 'queued'), caller.call('look.up', 'repeatable')])
    await held.started(2)
    const spare = await network.agent('spare', { dataDir: false })
    await Promise.all(['charge', 'look.up'].map(async name => spare.provide(name, input => `spare: ${input}`)))
    await Promise.all([caller.find('charge'), caller.find('look.up')])
    await Promise.all([provider.stop({ grace: 0 }), started])
    expect(await handedOver).to.deep.equal(['spare: queued', 'spare: repeatable'])
  })

  it('loses no call and repeats none when a provider stops under load', async () => {
    const ran: unknown[] = []
    for (const agent of [provider, await network.agent('provider', { dataDir: false })]) { await agent.provide('work', input => { ran.push(input) }) }
    const load = { made: 0, over: false }
    const loops = Promise.all(range(32).map(async () => { while (!load.over) { await caller.call('work', load.made++) } }))
    await Promise.race([loops, until(() => load.made > 1000).then(async () => provider.stop())])
    load.over = true
    await loops
    expect([ran.length, new Set(ran).size]).to.deep.equal([load.made, load.made])
  })

  it('fails a stopped caller\'s open calls, cancels their handlers, and refuses every verb', async () => {
    await provider.provide('held', held.handler)
    const open = failure(caller.call('held'), 'STOPPED')
    await held.started()
    await Promise.all([caller.stop({ grace: 0 }), open, held.aborted()])
    const verbs = [caller.call('held'), collect(caller.stream('held')), caller.notify('held'), caller.find('held'), caller.provide('late', () => {})]
    await Promise.all(verbs.map(async verb => failure(verb, 'STOPPED')))
  })
})

describe('a program that uses the package', () => {
  let network: TestNetwork

  before(() => { network = new TestNetwork() })
  after(async () => network.stop())

  it('gains one polyfill and no signal handler, and has no timer or socket left after stop', async () => {
    const { changed, listened, left } = JSON.parse(await startProgram(network, 'lifecycle').succeeded())
    // zod shares its settings between its own copies, under these names.
    expect(changed.filter((name: string) => name !== 'Promise.withResolvers' && !name.startsWith('globalThis.__zod_'))).to.deep.equal([])
    expect(listened).to.deep.equal([])
    expect(left.filter((kind: string) => kind !== 'PipeWrap')).to.deep.equal([])
  })
})
