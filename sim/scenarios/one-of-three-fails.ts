import assert from 'node:assert/strict'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'One branch of a fan-out fails, and one is slow. The first answer arrives at once, and each outcome is labelled.',
  async run (sim) {
    const [caller, quick, broken] = [await sim.agent({ name: 'caller' }), await sim.agent(answering('quick', 'quote')), await sim.agent({ name: 'broken' })]
    const slow = await sim.agent(answering('slow', 'quote', 20_000))
    await broken.provide('quote', () => { throw new Error('no prices today') })
    const gather = async (timeout?: number): Promise<Record<string, unknown>> => {
      const [began, outcomes]: [number, Record<string, unknown>] = [sim.now, {}]
      for await (const { provider, value, error } of caller.fanout('quote', null, { timeout })) {
        assert.equal(sim.now - began < 1000, provider.name !== 'slow')
        outcomes[provider.name] = value ?? error?.code
      }
      return outcomes
    }

    assert.deepEqual(await gather(), { quick: quick.id, broken: 'HANDLER_FAILED', slow: slow.id })
    assert.deepEqual(await gather(5000), { quick: quick.id, broken: 'HANDLER_FAILED', slow: 'TIMEOUT' })
  }
})
