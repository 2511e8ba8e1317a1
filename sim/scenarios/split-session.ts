import assert from 'node:assert/strict'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'
import type { Agent } from '../../node/interface.ts'

export default scenario({
  about: 'Providers come and go during sessions. Each session stays with its provider while that lives, from both of its callers.',
  async run (sim) {
    const providers = await crowd(sim, 3, () => answering('chat', 'chat'))
    const callers = await crowd(sim, 2, index => ({ name: `caller-${index}` }))
    const homesFor = async (caller: Agent): Promise<unknown[]> => Promise.all(Array.from({ length: 40 }, async (_, index) => caller.call('chat', null, { session: `user-${index}` })))
    let before: unknown[] = []

    for (const change of ['none', 'join', 'crash', 'join', 'cut', 'stop', 'join']) {
      if (change === 'join') { providers.push(await sim.agent(answering('chat', 'chat'))) }
      if (change === 'cut') { sim.cut(callers[0], providers) }
      if (change === 'crash') { sim.crash(providers.splice(0, 1)[0]) }
      if (change === 'stop') { await providers.splice(0, 1)[0].stop() }
      await sim.advance(1000)

      const [homes, others] = await Promise.all(callers.map(homesFor))
      const moved = before.filter((home, index) => homes[index] !== home && providers.some(({ id }) => id === home))
      assert.deepEqual(moved, [], `sessions left a living provider after a ${change}`)
      assert.deepEqual(others, homes)
      assert.ok(new Set(homes).size > 1, 'all sessions are on one provider')
      before = homes
    }
  }
})
