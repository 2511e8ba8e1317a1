import assert from 'node:assert/strict'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

const BYTES = 10_000_000

export default scenario({
  about: '10 MB goes to many agents (200 with --agents 200). All get it, and the origin sends at most five copies.',
  agents: 12,
  async run (sim, { agents }) {
    const body = Buffer.alloc(BYTES, 'a model\'s weights ')
    let intact = 0
    const origin = await sim.agent({ name: 'origin' })
    await crowd(sim, agents, index => ({ name: `agent-${index}`, setup: async agent => agent.subscribe<Uint8Array>('models.*', data => { intact += Number(body.equals(data)) }) }))

    const { confirmed, missing } = await origin.broadcast('models.new', body)

    assert.deepEqual([confirmed.length, missing, intact], [agents, [], agents])
    assert.ok(sim.traffic(origin).bytes <= 5 * BYTES, `the origin sent ${sim.traffic(origin).bytes / BYTES} copies`)
  }
})
