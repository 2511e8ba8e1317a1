import assert from 'node:assert/strict'
import { DAY, HEARTBEAT, LEASE } from '../../protocols/limits.ts'
import { answering, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A provider that a caller was using vanishes without a word. It gets no calls as a suspect, is forgotten after three days, and can still return.',
  async run (sim) {
    const hub = await sim.hub()
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent(answering('provider', 'work'))]
    const state = (): string | undefined => hub.agents().find(({ id }) => id === provider.id)?.state
    await caller.call('work')

    sim.partition(provider)
    await sim.advance(LEASE + HEARTBEAT)
    assert.equal(state(), 'suspect')
    assert.equal(await outcomeOf(caller.call('work')), 'NO_PROVIDER')
    for (const node of [hub, caller, provider]) { sim.skew(node, 3 * DAY) }
    await sim.until(() => state() === undefined)

    sim.heal()
    await sim.until(() => state() === 'online')
    assert.equal(await caller.call('work'), provider.id)
  }
})
