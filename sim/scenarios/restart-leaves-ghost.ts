import assert from 'node:assert/strict'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'An agent restarts on a new port. It has one record, and calls reach it at once.',
  async run (sim) {
    const hub = await sim.hub()
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent({ ...answering('provider', 'work'), host: 'box' })]
    const records = (): string[][] => hub.agents().filter(({ name }) => name === 'provider').map(({ addresses }) => addresses)
    await caller.call('work')
    const before = records()

    sim.crash(provider)
    await sim.agent({ name: 'squatter', host: 'box', listen: before[0][0].replace('127.0.0.1', '0.0.0.0') })
    const again = await sim.restart(provider)
    const restarted = sim.now

    assert.equal(await caller.call('work'), provider.id)
    assert.ok(sim.now - restarted < 100, `the first call took ${sim.now - restarted} ms`)
    assert.equal(records().length, 1)
    assert.notDeepEqual(records(), before)

    // An orderly stop tells callers to send no more, which must not outlast it.
    await again.stop()
    await sim.restart(again)
    assert.equal((await caller.find('work')).length, 1)
    assert.equal(await caller.call('work'), provider.id)
  }
})
