import assert from 'node:assert/strict'
import { MINUTE } from '../../protocols/limits.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A task arrives, and every acknowledgement of it is lost for minutes. It is offered again and again, and runs once.',
  async run (sim) {
    const hub = await sim.hub()
    const [sender, provider] = [await sim.agent({ name: 'sender' }), await sim.agent({ name: 'provider' })]
    let runs = 0
    await provider.provide('count', () => {
      sim.partition(provider, [sender, hub], { oneWay: true })
      return ++runs
    })
    const task = await sender.submit('count')
    await sim.advance(3 * MINUTE)
    assert.equal(task.state, 'routed')
    sim.heal()

    assert.equal(await task.result(), 1)
    await sim.advance(3 * MINUTE)
    assert.equal(runs, 1)
  }
})
