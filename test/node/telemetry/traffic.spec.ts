import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { Beat } from '../../../node/telemetry/beat.ts'
import { Tallies } from '../../../node/telemetry/tallies.ts'
import { Events } from '../../../protocols/events.ts'
import { createSim } from '../../../sim/index.ts'
import { inTurn } from '../../fixtures/fleet.ts'
import { failure, range } from '../../fixtures/outcomes.ts'
import type { Hub } from '../../../bootstrap/index.ts'
import type { Agent } from '../../../node/index.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Sim } from '../../../sim/index.ts'

describe('traffic', () => {
  let sim: Sim, hub: Hub, caller: Agent, provider: Agent

  const oneBadIn = async (count: number): Promise<unknown> => Promise.allSettled(range(count).map(async index => caller.call('work', index === 0 ? 'bad' : null)))

  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub()
    caller = await sim.agent({ name: 'caller' })
    provider = await sim.agent({ name: 'provider' })
    await provider.provide('work', { breaker: false }, async input => input === 'bad' ? Promise.reject(new Error('bad')) : sleep(30))
  })
  afterEach(async () => sim.stop())

  it('shows who called whom in the last minute, at what rate and how fast', async () => {
    await inTurn(20, async () => Promise.all([sleep(1000), oneBadIn(10)]))

    const { flows: [flow, ...others], agents } = await hub.traffic()
    expect([flow.from.name, flow.to.name, others]).to.deep.equal(['caller', 'provider', []])
    expect(flow).to.include({ capability: 'work', path: 'direct', calls: 200, errors: 20, lost: 0 })
    expect(flow.rate).to.be.closeTo(10, 0.3)
    expect(agents.map(({ name, served, called }) => [name, served.calls, called.calls])).to.deep.equal([['caller', 0, 200], ['provider', 200, 0]])
    expect(agents[1].served.p50).to.be.within(25, 50)

    await sim.advance(61_000)
    expect((await hub.traffic()).flows).to.deep.equal([])
  })

  it('counts against a provider the calls that never reached it', async () => {
    await caller.call('work')
    sim.partition(caller, provider)
    await Promise.all(range(3).map(async () => failure(caller.call('work', null, { timeout: 500 }), 'TIMEOUT')))
    expect((await hub.traffic()).agents[1].served).to.include({ calls: 4, errors: 3, lost: 3 })
  })

  it('tells a relayed flow from a direct one', async () => {
    const [hidden, walled] = [await sim.agent({ name: 'hidden', nat: 'symmetric' }), await sim.agent({ name: 'walled', nat: 'symmetric' })]
    await hidden.provide('far', () => 1)
    await walled.call('far')
    expect((await hub.traffic({ agent: 'walled' })).flows.map(({ path }) => path)).to.deep.equal(['relay'])
  })

  it('costs an agent that has gone idle no more bytes than one that never worked', async () => {
    const unused = await sim.agent({ name: 'unused' })
    await unused.provide('other', () => 1)
    await oneBadIn(100)
    await Promise.all([hub.traffic({ agent: 'provider' }), hub.traces({ agent: 'provider' })])
    await sim.advance(1000)
    const before = [provider, unused].map(agent => sim.traffic(agent).bytes)
    await sim.advance(120_000)
    const [worked, idle] = [provider, unused].map((agent, index) => (sim.traffic(agent).bytes - before[index]) / 120)
    expect(worked).to.be.closeTo(idle, 5).and.below(50)
  })

  it('is told at most once a second, only after calls, and once more at the stop', async () => {
    await oneBadIn(5)
    await hub.traffic()
    await sim.advance(30_000)
    await caller.call('work')
    await provider.stop()

    expect(sim.events('served', provider).map(({ tallies }) => tallies.map(({ caller, capability, outcomes }) => [caller.name, capability, outcomes])))
      .to.deep.equal([[['caller', 'work', { ok: 4, HANDLER_FAILED: 1 }]], [['caller', 'work', { ok: 1 }]]])
  })
})

describe('a table of tallies', () => {
  it('stays bounded under ever new callers and names, and still counts every call', () => {
    const [events, clock] = [new Events(), { now: () => 0, monotonic: () => 0, after: () => ({ cancel () {} }) } satisfies Clock]
    const tallies = new Tallies({ clock, events, beat: new Beat(clock, () => {}) })
    const call = (id: string, capability: string): void => { tallies.of({ id, name: id, tenant: 'default' }, capability).count(1, undefined) }

    for (const index of range(10_000)) { call(`peer-${index}`, `work.${index}`) }
    expect([tallies.all.length, tallies.totals.size, events.refusals.tallies]).to.deep.equal([4097, 101, 10_000 - 4096])
    tallies.turn()
    call('newcomer', 'work.0')
    expect(tallies.turn().map(({ peer }) => peer.name)).to.deep.equal(['newcomer'])
    expect([...tallies.totals.values()].reduce((sum, { ended }) => sum + ended, 0)).to.equal(10_001)
  })
})
