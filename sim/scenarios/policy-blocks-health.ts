import assert from 'node:assert/strict'
import { MINUTE } from '../../protocols/limits.ts'
import { answering, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The policy denies everything. Heartbeats, probes and enrolment go on, nobody is taken for dead, and the next policy gets through.',
  async run (sim) {
    const hub = await sim.hub()
    const [provider, caller] = [await sim.agent(answering('provider', 'work')), await sim.agent({ name: 'caller' })]
    await hub.applyPolicy({ policies: [{ tenant: 'default', rules: [{ action: 'deny', caller: '*' }] }] })
    assert.equal(await outcomeOf(caller.call('work')), 'DENIED')

    await sim.agent({ name: 'newcomer' })
    await sim.advance(3 * MINUTE)
    assert.deepEqual(hub.agents().map(({ state }) => state), ['online', 'online', 'online'])
    const probe = hub.agents().find(({ id }) => id === provider.id)?.probe
    assert.deepEqual([probe?.missed, typeof probe?.rtt, hub.alerts()], [0, 'number', []])
    assert.equal((await hub.explain('caller', { capability: 'work' })).policy?.rules[0].name, 'default#1')

    await hub.applyPolicy({ policies: [] })
    assert.equal(await caller.call('work'), provider.id)
  }
})
