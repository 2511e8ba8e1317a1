import { ReachError } from 'agent-reach'
import { z } from 'zod'

const order = z.object({ order: z.number().int() })

// Knows the orders, and hears of refunds on a topic, from whoever pays them.
export async function orders (agent) {
  const book = new Map([
    [1042, { parcel: 'NP-77', status: 'delivered', items: [{ name: 'teapot', price: 34 }, { name: 'two cups', price: 18 }] }],
    [1043, { parcel: 'SW-12', status: 'on its way', items: [{ name: 'kettle', price: 60 }] }]
  ].map(([id, entry]) => [id, { id, ...entry, total: entry.items.reduce((sum, { price }) => sum + price, 0) }]))

  await agent.provide('order.get', { description: 'An order, with its items and status', input: order, idempotent: true }, ({ order }) => {
    if (!book.has(order)) { throw new ReachError('INVALID_INPUT', `there is no order ${order}.`) }
    return book.get(order)
  })
  await agent.subscribe('orders.*.refunded', ({ order }) => { book.get(order).status = 'refunded' })
}
