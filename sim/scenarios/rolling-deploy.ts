import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { scenario } from '../scenario.ts'
import type { Agent } from '../../node/interface.ts'

const ITEMS = 24

export default scenario({
  about: 'Replicas are replaced one by one under two-minute streams. None is cut.',
  async run (sim, { agents }) {
    const replica = async (): Promise<Agent> => sim.agent({
      name: 'writer',
      setup: async agent => agent.provide('write', async function * () {
        for (let item = 0; item < ITEMS; item++) { yield await sleep(2 * MINUTE / ITEMS, item) }
      })
    })
    const old = await Promise.all(Array.from({ length: agents }, replica))
    const caller = await sim.agent({ name: 'caller' })
    const streams: Array<Promise<unknown>> = []

    for (const leaving of old) {
      streams.push(caller.call('write', null, { to: leaving.id }))
      await sim.advance(10 * SECOND)
      await replica()
      const stopped = leaving.stop()
      await sim.advance(SECOND)
      streams.push(caller.call('write'), caller.call('write'))
      await stopped
    }

    for (const items of await Promise.all(streams)) { assert.deepEqual(items, [...Array(ITEMS).keys()]) }
  }
})
