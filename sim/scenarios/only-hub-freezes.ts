import assert from 'node:assert/strict'
import { SECOND } from '../../protocols/limits.ts'
import { answering, crowd, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The only hub freezes. Within 4 s a first call is answered, an unknown capability is refused, and a new one can be found.',
  agents: 4,
  async run (sim, size) {
    const hub = await sim.hub()
    const [caller, provider] = await crowd(sim, Math.max(2, size.agents), index => answering(`agent-${index}`, `work.${index}`))

    sim.pause(hub)
    const frozenAt = sim.now
    const outcomes = await Promise.all([caller.call('work.1'), caller.call('unknown'), provider.provide('late', () => 'found')].map(outcomeOf))
    assert.deepEqual(outcomes, ['ok', 'NO_PROVIDER', 'ok'])
    assert.ok(sim.now - frozenAt < 4 * SECOND, `it took ${sim.now - frozenAt} ms`)
    assert.equal(await caller.call('late'), 'found')
    assert.deepEqual(sim.events('warning', provider), [])
    sim.resume(hub)
  }
})
