import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Workload } from '../troupe.ts'

const ITEMS = 12

/** Streams, some left early. None has a gap or a repeat, and none that was cut looks finished. */
const streams: Workload = ({ random }) => ({
  setup: async agent => agent.provide('count', async function * (ms) {
    for (let item = 0; item < ITEMS; item++) { yield await sleep(ms as number, item) }
  }),

  async act (agent) {
    const leaveAt = random.pick([3, Infinity, Infinity])
    let next = 0
    for await (const item of agent.stream('count', random.pick([1, 30, 700]))) {
      assert.equal(item, next++)
      if (next === leaveAt) { return }
    }
    assert.equal(next, ITEMS)
  }
})

export default streams
