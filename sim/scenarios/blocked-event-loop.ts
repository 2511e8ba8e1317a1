import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../protocols/limits.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A handler computes for 20 s without yielding. Its call succeeds.',
  async run (sim) {
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent({ name: 'provider' })]
    await provider.provide('compute', async () => {
      sim.pause(provider)
      return sleep(1, 42)
    })

    const result = caller.call('compute')
    await sim.until(() => sim.events('run:start').length === 1)
    await sim.advance(20 * SECOND)
    sim.resume(provider)

    assert.equal(await result, 42)
    assert.equal(sim.events('run:start').length, 1)
  }
})
