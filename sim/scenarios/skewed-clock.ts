import assert from 'node:assert/strict'
import { HEARTBEAT, LEASE, MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Clocks differ by minutes, and then jump. Nobody is evicted.',
  async run (sim) {
    const hub = await sim.hub()
    const [ahead, behind] = [await sim.agent(answering('ahead', 'early', 10)), await sim.agent(answering('behind', 'late', 10))]

    for (const [node, minutes] of [[ahead, 7], [behind, -9], [hub, 4], [ahead, -5], [hub, -6]] as const) {
      sim.skew(node, minutes * MINUTE)
      await sim.advance(LEASE + HEARTBEAT)
      sim.cut(ahead, behind)
      assert.equal(await ahead.call('late', null, { timeout: SECOND }), behind.id)
      assert.equal(await behind.call('early', null, { timeout: SECOND }), ahead.id)
    }
    assert.deepEqual(sim.events('member').filter(({ state }) => state !== 'enrolled' && state !== 'online'), [])

    // Its new card is dated before its old one, and must still win.
    sim.skew(behind, -20 * MINUTE)
    await (await sim.restart(behind)).provide('later', () => 'found')
    assert.equal(await ahead.call('later'), 'found')
  }
})
