import assert from 'node:assert/strict'
import { HEARTBEAT, LEASE } from '../../protocols/limits.ts'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A hub is added to a running network. Agents spread over both by themselves, and none is ever shown as away.',
  agents: 20,
  async run (sim, size) {
    const first = await sim.hub()
    await crowd(sim, Math.max(20, size.agents), () => answering('worker', 'work'))
    const second = await sim.hub({ invite: await first.invite({ hub: true }) })
    await sim.advance(2 * HEARTBEAT + 2 * LEASE)

    const joined = [first, second].map(hub => hub.status().joined)
    assert.ok(Math.min(...joined) > 0 && joined[0] + joined[1] === first.status().members, `the hubs have ${joined.join(' and ')} agents`)
    assert.deepEqual(sim.events('member').filter(({ state }) => state === 'offline' || state === 'suspect'), [])
  }
})
