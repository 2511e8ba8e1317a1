import assert from 'node:assert/strict'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The link breaks after the handler ran. The caller gets the result, from one run.',
  async run (sim) {
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent({ name: 'provider' })]
    let runs = 0
    await provider.provide('count', () => {
      sim.cut(caller, provider)
      return ++runs
    })

    assert.equal(await caller.call('count'), 1)
    assert.equal(runs, 1)
  }
})
