import assert from 'node:assert/strict'
import { SECOND } from '../../protocols/limits.ts'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Every agent reconnects at once, all from behind one address. The hub keeps answering.',
  agents: 40,
  async run (sim, { agents }) {
    const hub = await sim.hub()
    await sim.agent(answering('provider', 'work'))
    const watcher = await sim.agent({ name: 'watcher' })
    const members = await crowd(sim, agents, index => ({ name: `agent-${index}`, host: 'cluster' }))

    sim.cut(hub, members)
    const began = sim.now
    await sim.advance(10)
    assert.equal(hub.status().agents.offline, agents)

    await sim.until(async () => {
      const asked = sim.now
      assert.equal((await watcher.find('work')).length, 1)
      assert.ok(sim.now - asked < 100, `the hub took ${sim.now - asked} ms to answer`)
      return hub.status().agents.offline === 0
    })
    assert.ok(sim.now - began < 2 * SECOND, `the agents took ${sim.now - began} ms to come back`)
    assert.deepEqual(hub.status().refusals, {})
  }
})
