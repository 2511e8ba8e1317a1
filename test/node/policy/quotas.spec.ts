import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { SECOND } from '../../../protocols/limits.ts'
import { answering, outcomeOf } from '../../../sim/cast.ts'
import { createSim } from '../../../sim/index.ts'
import { failure, range } from '../../fixtures/outcomes.ts'
import { ruled } from './rules.ts'
import type { Hub } from '../../../bootstrap/index.ts'
import type { Agent } from '../../../node/index.ts'
import type { Sim } from '../../../sim/index.ts'

describe('quotas, and callers that share a queue', () => {
  let sim: Sim
  let hub: Hub
  let provider: Agent
  let loud: Agent
  let quiet: Agent
  const burst = async (caller: Agent, calls: number, name = 'work'): Promise<string[]> => Promise.all(range(calls).map(async () => outcomeOf(caller.call(name))))
  const count = (outcomes: string[], wanted: string): number => outcomes.filter(outcome => outcome === wanted).length

  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub()
    provider = await sim.agent(answering('provider', 'work'))
    loud = await sim.agent({ name: 'loud', invite: await hub.invite({ name: 'loud' }) })
    quiet = await sim.agent({ name: 'quiet' })
  })
  afterEach(async () => sim.stop())

  it('lets a burst through, and then says when to try again', async () => {
    const policy = ruled(undefined, [{ name: 'modest', rate: 6, per: '1m', burst: 3 }])
    await hub.applyPolicy(policy)
    await provider.provide('other', () => 1)
    expect(await burst(loud, 4)).to.deep.equal(['ok', 'ok', 'ok', 'RATE_LIMITED'])
    expect([await burst(quiet, 1), await burst(loud, 1, 'other')]).to.deep.equal([['ok'], ['ok']])

    // Neither a new edition nor a replica brings a fresh burst.
    await hub.applyPolicy({ policies: [...policy.policies, { tenant: 'other', rules: [] }] })
    const replica = await sim.agent({ name: 'loud', invite: await hub.invite({ name: 'loud' }) })
    const { details } = await failure(replica.call('work'), 'RATE_LIMITED', 'quota "modest", of 6 in 1m')
    expect(details.retryAfter).to.be.within(5 * SECOND, 10 * SECOND)
    await sim.advance(details.retryAfter as number)
    expect(await burst(loud, 2)).to.deep.equal(['ok', 'RATE_LIMITED'])
    expect(provider.stats().refusals.quota).to.equal(3)
  })

  it('holds calls in a bounded queue, at the rate, unless their deadline comes first', async () => {
    await hub.applyPolicy(ruled(undefined, [{ rate: 10, burst: 2, queue: 5 }]))
    const outcomes = await burst(loud, 10)
    expect([count(outcomes, 'ok'), count(outcomes, 'RATE_LIMITED')]).to.deep.equal([7, 3])
    const starts = sim.events('run:start').map(({ at }) => at)
    expect(starts[6] - starts[0]).to.be.within(500, 510)
    await failure(loud.call('work', null, { timeout: 60 }), 'RATE_LIMITED', 'after its deadline')
  })

  it('delays tasks, and loses none', async () => {
    await hub.applyPolicy(ruled(undefined, [{ rate: 1 }]))
    const tasks = await Promise.all(range(6).map(async () => loud.submit('work')))
    await Promise.all(tasks.map(async task => task.result()))
    const starts = sim.events('run:start').map(({ at }) => at)
    expect([starts.length, starts[5] - starts[0] >= 5 * SECOND]).to.deep.equal([6, true])
  })

  it('does not try a task again before its quota allows', async () => {
    await hub.applyPolicy(ruled(undefined, [{ rate: 1, per: '10m' }]))
    await Promise.all(range(2).map(async () => (await loud.submit('work')).result()))
    expect(provider.stats().refusals.quota).to.equal(1)
  })

  it('with no policy, gives a caller its turn behind another\'s flood', async () => {
    await provider.provide('slow', { concurrency: 1, queue: 20 }, async () => sleep(100))
    await quiet.call('slow')
    const flood = burst(loud, 100, 'slow')
    await sim.advance(50)
    const began = sim.now
    expect(await burst(quiet, 3, 'slow')).to.deep.equal(['ok', 'ok', 'ok'])
    expect(sim.now - began).to.be.below(800)
    expect(count(await flood, 'ok')).to.equal(21)
  })

  it('does so behind a backlog of tasks, and after a restart', async () => {
    const worker = await sim.agent({ name: 'worker', setup: async agent => agent.provide('slow', { concurrency: 1 }, async () => sleep(100)) })
    const flood = await Promise.all(range(60).map(async () => loud.submit('slow')))
    await sim.advance(SECOND / 2)
    const began = sim.now
    await Promise.all(range(3).map(async () => (await quiet.submit('slow')).result()))
    expect(sim.now - began).to.be.below(SECOND)
    sim.crash(worker)
    await sim.restart(worker)
    await Promise.all(flood.map(async task => task.result()))
  })

  it('does so behind a flood of notices, and drops none that it accepted', async () => {
    await provider.provide('slow', { concurrency: 1, queue: 20 }, async () => sleep(100))
    const accepted = await Promise.all(range(30).map(async () => outcomeOf(loud.notify('slow'))))
    const began = sim.now
    await quiet.call('slow')
    expect(sim.now - began).to.be.below(500)
    await sim.advance(3 * SECOND)
    expect(sim.events('run:start')).to.have.lengthOf(count(accepted, 'ok') + 1)
  })
})
