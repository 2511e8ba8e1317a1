import { fileURLToPath } from 'node:url'
import { z } from 'zod'

const payment = z.object({ order: z.number(), amount: z.number().positive() })

// Takes refund requests over from the desk, and settles each with a workflow.
export async function refunds (agent) {
  await agent.provide('refund.card', { input: payment }, () => { throw new Error('the card has expired') })
  await agent.provide('refund.voucher', { input: payment }, ({ amount }) => `a voucher for €${amount}`)

  const workflow = await agent.workflow(fileURLToPath(new URL('refund.yaml', import.meta.url)))
  await workflow.provide('refund.settle')

  await agent.provide('refund.request', { input: z.object({ order: z.number() }) }, async ({ order }, ctx) => {
    // As a task, the workflow goes on if this agent restarts halfway.
    const { status, payment, pickups } = await (await ctx.submit('refund.settle', { order })).result()
    if (payment === null) { return `Order ${order} is ${status}, so I cannot refund it.` }

    await ctx.session?.append('refunded', { order, payment, because: ctx.handedOff?.context.complaint })
    // Unlike `publish`, this waits until the subscribers have it.
    await ctx.broadcast(`orders.${order}.refunded`, { order })
    return `Sorry about that. You get ${payment}, and ${pickups.filter(Boolean).join(' and ')}.`
  })
}
