import assert from 'node:assert/strict'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A provider behind a NAT loses its relay for a moment, and its call goes on. Then it is killed, and its call ends within seconds.',
  async run (sim) {
    const hub = await sim.hub()
    const caller = await sim.agent({ name: 'caller', nat: 'symmetric' })
    const provider = await sim.agent({ ...answering('provider', 'work', MINUTE), nat: 'symmetric' })

    const survivor = caller.call('work')
    await sim.advance(10 * SECOND)
    sim.pause(provider)
    sim.cut(provider, hub)
    await sim.advance(1.5 * SECOND)
    sim.resume(provider)
    assert.equal(await survivor, provider.id)

    const doomed = outcomeOf(caller.call('work'))
    await sim.advance(SECOND)
    sim.crash(provider)
    const killedAt = sim.now
    await sim.until(async () => (await caller.find('work')).length === 0, SECOND)
    assert.equal(await doomed, 'OUTCOME_UNKNOWN')
    assert.ok(sim.now - killedAt < 5 * SECOND, `the call ended ${sim.now - killedAt} ms after the kill`)
  }
})
