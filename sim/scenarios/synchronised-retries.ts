import assert from 'node:assert/strict'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'
import { outage } from '../traffic.ts'

export default scenario({
  about: 'Many callers fail in the same instant. Their retries spread out, and all succeed.',
  agents: 20,
  async run (sim, { agents }) {
    const provider = await sim.agent({ name: 'provider' })
    const callers = await crowd(sim, agents, index => ({ name: `caller-${index}` }))
    const failed = new Set<string>()
    const retriedAt: number[] = []
    await provider.provide('work', (isWarmUp, { caller }) => {
      if (isWarmUp === true) { return }
      if (failed.has(caller.id)) { return retriedAt.push(sim.now) }
      failed.add(caller.id)
      throw outage()
    })
    await Promise.all(callers.map(async caller => caller.call('work', true)))

    await Promise.all(callers.map(async caller => caller.call('work')))

    const densest = Math.max(...retriedAt.map(from => retriedAt.filter(at => at >= from && at < from + 50).length))
    assert.equal(retriedAt.length, agents)
    assert.ok(densest <= Math.max(10, agents / 3), `${densest} of ${agents} retries came within 50 ms`)
  }
})
