import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

const CALLS = 1000

export default scenario({
  about: 'A thousand nested calls overlap. Each keeps its own trace id and reply.',
  async run (sim) {
    const [front, middle, back] = await crowd(sim, 3, index => ({ name: ['front', 'middle', 'back'][index] }))
    await back.provide('inner', async (number, { traceId }) => sleep(sim.random.between(1, 50), { number, inner: traceId }))
    await middle.provide('outer', async (number, ctx) => {
      await sleep(sim.random.between(1, 50))
      return { ...await ctx.call('inner', number) as object, outer: ctx.traceId }
    })

    const replies = await Promise.all(Array.from({ length: CALLS }, async (_, number) => front.call('outer', number)))

    const traces = sim.events('call:start', front).map(({ traceId }) => traceId)
    assert.equal(new Set(traces).size, CALLS)
    assert.deepEqual(replies, traces.map((traceId, number) => ({ number, inner: traceId, outer: traceId })))
  }
})
