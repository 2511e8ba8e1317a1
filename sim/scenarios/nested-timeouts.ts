import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { HOUR, SECOND } from '../../protocols/limits.ts'
import { crowd, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A calls B, which calls C, and A gives up. B and C are cancelled.',
  async run (sim) {
    const [a, b, c] = await crowd(sim, 3, index => ({ name: 'abc'[index] }))
    const cancelled: string[] = []
    await c.provide('think', async (_, { signal }) => {
      signal.addEventListener('abort', () => cancelled.push('c'))
      await sleep(HOUR, null, { signal })
    })
    await b.provide('plan', async (_, ctx) => {
      ctx.signal.addEventListener('abort', () => cancelled.push('b'))
      return ctx.call('think')
    })

    for (const [code, options] of [['TIMEOUT', () => ({ timeout: SECOND })], ['CANCELLED', () => ({ signal: AbortSignal.timeout(SECOND) })]] as const) {
      assert.equal(await outcomeOf(a.call('plan', null, options())), code)
      await sim.advance(100)
      assert.deepEqual(cancelled.splice(0).sort(), ['b', 'c'])
    }
  }
})
