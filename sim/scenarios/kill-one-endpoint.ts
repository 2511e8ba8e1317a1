import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'
import { steadily } from '../traffic.ts'

export default scenario({
  about: 'One of three providers dies under load. No idempotent call fails.',
  async run (sim, { agents }) {
    const providers = await crowd(sim, 3, index => ({ name: `provider-${index}`, setup: async agent => agent.provide('read', { idempotent: true }, async () => sleep(100)) }))
    const callers = await crowd(sim, agents, index => ({ name: `caller-${index}` }))

    const outcomes = await steadily(sim, { ms: 3000, gap: 10 }, async index => {
      if (index === 150) { sim.crash(sim.random.pick(providers)) }
      return sim.random.pick(callers).call('read')
    })

    assert.deepEqual(new Set(outcomes), new Set(['ok']))
    assert.ok(sim.events('call:moved').length > 0, 'no call was on the provider when it died')
    assert.deepEqual(sim.events('call:end').filter(({ ms }) => ms > 1000), [])
  }
})
