import { expect } from 'aegir/chai'
import { withFleet } from '../../fixtures/fleet.ts'
import { failure, range, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import type { Agent } from '../../../node/index.ts'
import type { Fleet } from '../../fixtures/fleet.ts'

const HOUR = 3_600_000

describe('a provider\'s rate', () => {
  let fleet: Fleet
  let caller: Agent

  withFleet(async started => {
    fleet = started
    caller = await fleet.caller()
  })

  it('starts no more than its rate, queues a bounded number in order, and refuses the rest at once', async () => {
    const clock = new SteppedClock(fleet.platform.clock)
    const provider = await fleet.agent('a', {}, { clock })
    const started: unknown[] = []
    await provider.provide('work', { rate: { calls: 2, per: HOUR }, queue: 3 }, input => { started.push(input) })
    const calls = range(5).map(async index => caller.call('work', index, { timeout: 3 * HOUR }))

    const { details } = await failure(caller.call('work', 5, { timeout: 3 * HOUR }), 'RATE_LIMITED', 'queue is full')
    expect(details.retryAfter).to.be.within(1.9 * HOUR, 2 * HOUR)
    expect(started).to.deep.equal([0, 1])
    clock.step(HOUR)
    await until(() => started.length === 4)
    clock.step(HOUR)
    await Promise.all(calls)
    expect(started).to.deep.equal(range(5))
    expect(provider.stats().refusals).to.include({ 'capability rate': 1 })
  })

  it('sends a call that would miss its deadline to another provider, or refuses it', async () => {
    await Promise.all(['a', 'b'].map(async name => fleet.provider(name, { rate: { calls: 1, per: HOUR } })))
    await caller.call('work', null, { to: 'a' })

    expect(await caller.call('work')).to.equal('b')
    await failure(caller.call('work'), 'RATE_LIMITED', 'after its deadline')
  })

  it('refuses settings that make no sense', async () => {
    await failure(fleet.provider('a', { rate: 0 }), 'INVALID_CONFIG', 'rate')
    await failure(fleet.provider('b', { weight: -1 }), 'INVALID_CONFIG', 'weight')
    await failure(fleet.provider('c', { breaker: { cooldwn: 1 } as object }), 'INVALID_CONFIG', 'Did you mean "cooldown"?')
  })
})
