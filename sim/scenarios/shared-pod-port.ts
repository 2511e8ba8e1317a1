import assert from 'node:assert/strict'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Several agents, replicas among them, start on one host with defaults. All work.',
  agents: 6,
  async run (sim, { agents }) {
    await sim.hub({ host: 'pod' })
    const tenants = await crowd(sim, agents, index => ({ ...answering(`worker-${index % 3}`, 'work'), host: 'pod', invite: undefined }))
    const outsider = await sim.agent({ name: 'outsider' })

    assert.equal(new Set(tenants.map(({ id }) => id)).size, agents)
    for (const caller of [outsider, tenants[0]]) {
      for (const { id } of tenants) { assert.equal(await caller.call('work', null, { to: id }), id) }
    }
  }
})
