import assert from 'node:assert/strict'
import { KiB } from '../../protocols/limits.ts'
import { scenario } from '../scenario.ts'

const TASKS = 200
const INPUT_BYTES = 8 * KiB

export default scenario({
  about: 'A link flaps for 30 s with a backlog of tasks. None is lost, each runs once, and few are sent twice.',
  async run (sim) {
    const [sender, provider] = [await sim.agent({ name: 'sender' }), await sim.agent({ name: 'provider' })]
    await provider.provide('count', { concurrency: 1 }, async input => new Promise(resolve => setTimeout(resolve, 100, (input as Uint8Array)[0])))
    sim.link(sender, provider, { latency: 40 })
    const tasks = await Promise.all(Array.from({ length: TASKS }, async (_, index) => sender.submit('count', new Uint8Array(INPUT_BYTES).fill(index))))
    for (let flap = 0; flap < 60; flap++) {
      sim.cut(sender, provider)
      if (flap % 2 === 0) { sim.partition(sender, provider) } else { sim.heal() }
      await sim.advance(500)
    }

    assert.deepEqual(await Promise.all(tasks.map(async task => task.result())), tasks.map((_, index) => index))
    assert.equal(sim.events('run:start').length, TASKS)
    const copies = sim.traffic(sender).bytes / (TASKS * INPUT_BYTES)
    assert.ok(copies < 4, `each task was sent ${copies} times`)
  }
})
