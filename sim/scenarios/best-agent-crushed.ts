import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'
import { steadily } from '../traffic.ts'

export default scenario({
  about: 'The provider with the highest weight slows down. Load shifts before its queue fills, and comes back when it is well.',
  async run (sim) {
    let work = 50
    const best = await sim.agent({ name: 'best' })
    await best.provide('work', { weight: 8, concurrency: 10, queue: 30 }, async () => sleep(work))
    await crowd(sim, 2, index => answering(`other-${index}`, 'work', 50))
    const callers = await crowd(sim, 3, index => ({ name: `caller-${index}` }))
    const share = async (ms: number): Promise<number> => {
      const before = sim.events('run:start', best).length
      const outcomes = await steadily(sim, { ms, gap: 25 }, async index => callers[index % callers.length].call('work'))
      assert.deepEqual(new Set(outcomes), new Set(['ok']))
      return (sim.events('run:start', best).length - before) / outcomes.length
    }

    const atFirst = await share(3000)
    work = 1000
    await share(3000)
    const whileSlow = await share(5000)
    work = 50
    await sim.advance(60_000)
    const atLast = await share(3000)

    assert.ok(atFirst > 0.7 && whileSlow < 0.1 && atLast > 0.7, `its share went from ${atFirst} to ${whileSlow} to ${atLast}`)
    assert.deepEqual(best.stats().refusals, {})
  }
})
