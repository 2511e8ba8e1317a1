import assert from 'node:assert/strict'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

const EACH = 10

export default scenario({
  about: 'Agents write to one session at once, while their connections to its owner break. No write is lost, and none is made twice.',
  agents: 4,
  async run (sim, { agents }) {
    const owner = await sim.agent({ name: 'owner' })
    const writers = await crowd(sim, agents, index => ({
      name: `writer-${index}`,
      setup: async agent => agent.provide('count', async (_, { session }) => {
        await session?.append('counted', await session.update<number>('count', (count = 0) => count + 1))
      })
    }))
    const session = owner.session('tally')
    const counting = Promise.all(writers.flatMap(({ name }) => Array.from({ length: EACH }, async () => owner.call('count', null, { to: name, session }))))

    for (const writer of writers) {
      const before = (await session.events()).length
      await sim.until(async () => (await session.events()).length > before || await session.get('count') === agents * EACH)
      sim.cut(owner, writer)
    }
    await counting

    const counts = (await session.events()).filter(({ type }) => type === 'counted').map(({ value }) => Number(value))
    assert.deepEqual(counts.sort((a, b) => a - b), Array.from({ length: agents * EACH }, (_, index) => index + 1))
    assert.equal(await session.get('count'), agents * EACH)
  }
})
