import assert from 'node:assert/strict'
import { MiB, SECOND } from '../../protocols/limits.ts'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Bulk data fills the link. Control calls still answer.',
  async run (sim) {
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent(answering('provider', 'status'))]
    await provider.provide('upload', () => 'stored')
    sim.link(caller, provider, { latency: 5, bandwidth: MiB })
    await caller.call('status', null, { priority: 'control' })

    const began = sim.now
    const uploads = Promise.all(Array.from({ length: 4 }, async () => caller.call('upload', new Uint8Array(2 * MiB), { priority: 'bulk' })))
    for (let probe = 0; probe < 12; probe++) {
      await sim.advance(SECOND / 2)
      const sent = sim.now
      await caller.call('status', null, { priority: 'control' })
      assert.ok(sim.now - sent < 150, `a control call took ${sim.now - sent} ms`)
    }
    await uploads

    assert.ok(sim.now - began >= 8 * SECOND, 'the link was not full')
    assert.ok(sim.now - began < 10 * SECOND, 'the link was left idle')
  }
})
