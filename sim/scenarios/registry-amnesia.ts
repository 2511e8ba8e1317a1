import assert from 'node:assert/strict'
import { LEASE } from '../../protocols/limits.ts'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The hub crashes and restarts. Its members and directory are intact before any agent is back.',
  async run (sim, { agents }) {
    const hub = await sim.hub()
    const invite = await hub.invite()
    const providers = await crowd(sim, agents, index => answering(`provider-${index}`, `work.${index}`))
    const before = hub.agents()

    sim.partition(hub)
    const again = await sim.restart(hub)

    assert.equal(again.status().members, agents)
    assert.deepEqual(again.agents(), before)
    sim.heal()
    const newcomer = await sim.agent({ name: 'newcomer', invite })
    assert.equal(await newcomer.call('work.0'), providers[0].id)
    await sim.advance(2 * LEASE)
    assert.equal(again.status().agents.online, agents + 1)
  }
})
