import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { PRIORITIES } from '../../../protocols/channel/priority.ts'
import type { Workload } from '../troupe.ts'

interface Order {
  number: number
  ms: number
  load?: Uint8Array
}

/** Calls of every size, length and priority. One that is not idempotent runs at most once in the whole network. */
const calls: Workload = ({ random }) => {
  const charged: number[] = []
  let orders = 0
  return {
    setup: async agent => Promise.all([
      agent.provide('charge', { concurrency: 2, queue: 2 }, async order => {
        charged.push((order as Order).number)
        return sleep((order as Order).ms, order)
      }),
      agent.provide('read', { idempotent: true }, async order => sleep((order as Order).ms, order)),
      agent.provide('forward', async (order, ctx) => ctx.call('charge', order).catch(() => order))
    ]),

    async act (agent) {
      const order = { number: ++orders, ms: random.pick([1, 20, 800, 8000]), load: new Uint8Array(random.pick([0, 0, 0, 100_000])).fill(orders) }
      const options = { priority: random.pick(PRIORITIES), ...random.pick([{}, {}, { timeout: 500 }, { signal: AbortSignal.timeout(random.pick([2, 400])) }]) }
      if (random.fraction() < 0.15) { return agent.notify('charge', order) }
      const reply = await agent.call(random.pick(['charge', 'read', 'forward']), order, options) as Required<Order>
      assert.equal(reply.number, order.number)
      assert.equal(Buffer.compare(reply.load, order.load), 0)
    },

    async check (agents) {
      assert.deepEqual(charged, [...new Set(charged)], 'an order was charged twice')
      for (const [index, caller] of agents.entries()) {
        await caller.call('read', { number: 0, ms: 1 }, { to: agents[(index + 1) % agents.length].id })
      }
    }
  }
}

export default calls
