import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { crowd, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

const [CONCURRENCY, QUEUE, WORK] = [2, 20, 200]

export default scenario({
  about: 'Callers outrun a provider tenfold. They get OVERLOADED at once, and what it holds stays flat.',
  async run (sim, { agents }) {
    const provider = await sim.agent({ name: 'provider' })
    await provider.provide('work', { concurrency: CONCURRENCY, queue: QUEUE }, async () => sleep(WORK))
    const callers = await crowd(sim, agents, index => ({ name: `caller-${index}` }))
    for (const caller of callers) { await caller.call('work') }
    const calls: Array<Promise<string>> = []
    let mostHeld = 0

    for (let sent = 0; sent < 600; sent++) {
      calls.push(outcomeOf(sim.random.pick(callers).call('work')))
      await sim.advance(WORK / CONCURRENCY / 10)
      mostHeld = Math.max(mostHeld, provider.stats().runs)
    }

    assert.deepEqual(new Set(await Promise.all(calls)), new Set(['ok', 'OVERLOADED']))
    const refused = sim.events('call:end').filter(({ error }) => error === 'OVERLOADED')
    assert.ok(refused.length > 450, `only ${refused.length} calls were refused`)
    assert.deepEqual(refused.filter(({ ms }) => ms > 50), [], 'a refusal did not come at once')
    assert.deepEqual(sim.events('call:retry'), [], 'a retry added to the flood')
    // Answers are held until they are acknowledged.
    assert.ok(mostHeld <= 2 * (CONCURRENCY + QUEUE), `the provider held ${mostHeld} calls`)
  }
})
