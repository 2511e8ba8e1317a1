import assert from 'node:assert/strict'
import { SECOND } from '../../protocols/limits.ts'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Providers leave while callers have them cached. After a second, no new call goes there.',
  async run (sim, { agents }) {
    const [staying, stopping, crashing] = await crowd(sim, 3, () => answering('provider', 'work'))
    const callers = await crowd(sim, agents, index => ({ name: `caller-${index}` }))
    for (const caller of callers) { assert.equal((await caller.find('work')).length, 3) }
    await callers[0].call('work', null, { to: crashing.id })

    sim.crash(crashing)
    await Promise.all([stopping.stop(), sim.advance(SECOND)])

    for (const caller of [...callers, ...callers, ...callers]) { assert.equal(await caller.call('work'), staying.id) }
    assert.deepEqual(sim.events('call:moved'), [])
  }
})
