import assert from 'node:assert/strict'
import { HEARTBEAT, LEASE } from '../../protocols/limits.ts'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'An agent is silent past its lease, then returns. It shows as suspect, and is back with one renewal.',
  async run (sim) {
    const hub = await sim.hub()
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent(answering('provider', 'work'))]
    const state = (): string | undefined => hub.agents().find(({ id }) => id === provider.id)?.state

    sim.pause(provider)
    await sim.advance(LEASE + HEARTBEAT)
    assert.equal(state(), 'suspect')
    assert.deepEqual(await caller.find('work'), [])

    sim.resume(provider)
    await sim.until(() => state() === 'online', 1000)
    assert.equal(await caller.call('work'), provider.id)
    assert.deepEqual(sim.events('member').filter(({ id }) => id === provider.id).map(({ state }) => state), ['enrolled', 'online', 'suspect', 'online'])
  }
})
