import assert from 'node:assert/strict'
import { answering, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The provider restarts, with the same id, during a call. The outcome is unknown, and nothing runs again.',
  async run (sim) {
    const caller = await sim.agent({ name: 'caller' })
    const provider = await sim.agent(answering('provider', 'charge', 1000))
    const failure = failureOf(caller.call('charge'))
    await sim.until(() => sim.events('run:start').length === 1)

    const again = await sim.restart(provider)

    assert.equal(again.id, provider.id)
    assert.equal((await failure).code, 'OUTCOME_UNKNOWN')
    assert.equal(sim.events('run:start').length, 1)
    assert.equal(await caller.call('charge'), provider.id)
  }
})
