import assert from 'node:assert/strict'
import { HEARTBEAT, LEASE } from '../../protocols/limits.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Renewals race updates on a slow link. The capabilities stay.',
  async run (sim) {
    const hub = await sim.hub()
    const provider = await sim.agent({ name: 'provider' })
    const listed = (): string[] | undefined => hub.agents().find(({ id }) => id === provider.id)?.capabilities.toSorted()
    // An update is always on its way, so every renewal meets one.
    sim.link(hub, provider, { latency: 400, jitter: 200 })
    const names: string[] = []

    while (sim.now < 3 * HEARTBEAT) {
      const pair = [`skill.${names.length}`, `skill.${names.length + 1}`]
      names.push(...pair)
      await Promise.all(pair.map(async (name, index) => sim.advance(index * 300).then(async () => provider.provide(name, () => name))))
      assert.deepEqual(listed(), names.toSorted())
    }

    await sim.advance(LEASE)
    assert.deepEqual(listed(), names.toSorted())
  }
})
