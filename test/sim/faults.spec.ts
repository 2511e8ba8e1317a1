import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, outcomeOf } from '../../sim/cast.ts'
import { createSim } from '../../sim/index.ts'
import type { Agent } from '../../node/index.ts'
import type { Sim } from '../../sim/index.ts'

describe('simulated faults', () => {
  let sim: Sim
  let caller: Agent
  let provider: Agent

  beforeEach(async () => {
    sim = createSim()
    caller = await sim.agent({ name: 'caller' })
    provider = await sim.agent(answering('provider', 'work'))
    await caller.call('work')
  })
  afterEach(async () => sim.stop())

  async function timed (input?: unknown): Promise<number> {
    const began = sim.now
    await caller.call('work', input)
    return sim.now - began
  }

  it('lets a call through a one-way partition, and holds its answer until the healing', async () => {
    sim.partition(provider, caller, { oneWay: true })
    const call = caller.call('work')
    await sim.advance(2 * SECOND)
    expect([sim.events('run:end').length, sim.events('call:end').length]).to.deep.equal([2, 1])

    sim.heal()

    expect(await call).to.equal(provider.id)
  })

  it('delays by latency and bandwidth', async () => {
    sim.link(caller, provider, { latency: 100, jitter: 0 })
    expect(await timed()).to.equal(200)

    sim.link({ bandwidth: 10_000 })
    expect(await timed(new Uint8Array(10_000))).to.be.within(1200, 1250)
  })

  it('stalls a connection that loses packets', async () => {
    sim.link(caller, provider, { loss: 0.1 })
    const times: number[] = []
    while (times.length < 30) { times.push(await timed()) }

    expect(Math.min(...times)).to.be.below(5)
    expect(Math.max(...times)).to.be.above(200)
  })

  it('ends a crashed agent\'s timers and calls at once, and keeps only its disk', async () => {
    let ticks = 0
    await provider.provide('tick', async function * () {
      for (;;) {
        await sleep(SECOND)
        yield ++ticks
      }
    })
    const own = outcomeOf(provider.call('tick'))
    await sim.advance(2500)

    sim.crash(provider)
    await sim.advance(MINUTE)
    const again = await sim.restart(provider)

    expect([ticks, await own, await outcomeOf(provider.call('work'))]).to.deep.equal([2, 'STOPPED', 'STOPPED'])
    expect(again.id).to.equal(provider.id)
    expect(await outcomeOf(caller.call('tick'))).to.equal('NO_PROVIDER')
  })

  it('leaves a restarted agent joined, though the hub had news for its last start', async () => {
    sim.pause(caller)
    await sim.agent(answering('another', 'work'))
    await sim.restart(caller)
    await sim.advance(2 * MINUTE)

    expect(sim.events('hub', caller).filter(({ connected }) => !connected)).to.deep.equal([])
  })

  it('skews one host\'s clock', async () => {
    await provider.provide('date', () => Date.now())
    sim.skew(provider, -MINUTE)

    expect(Number(await caller.call('date')) - Date.now()).to.be.within(-MINUTE - 3, -MINUTE)
  })
})

describe('a crash in the middle of libp2p\'s work', () => {
  let sim: Sim

  beforeEach(() => { sim = createSim({ patience: MINUTE }) })
  afterEach(async () => sim.stop())

  it('leaves no lock for other nodes to wait on', async () => {
    const hub = await sim.hub()
    const agent = await sim.agent({ name: 'agent' })
    await sim.advance(SECOND)
    sim.cut(hub, agent)
    await sim.advance(0)

    sim.crash(hub)
    const again = await sim.restart(hub)
    sim.crash(agent)
    await sim.restart(agent)

    expect(again.status().agents.online).to.equal(1)
  })
})
