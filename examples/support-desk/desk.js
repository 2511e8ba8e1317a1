import { z } from 'zod'

// The agent that customers talk to. Two patterns stand where a model would.
export async function desk (agent) {
  await agent.provide('desk.message', { input: z.string() }, async (text, ctx) => {
    const named = /\b\d{4}\b/.exec(text)
    if (named !== null) { await ctx.session?.set('order', Number(named[0])) }
    const order = named === null ? await ctx.session?.get('order') : Number(named[0])
    if (order === undefined) { return 'Which order is this about?' }

    if (/refund|money back/i.test(text)) { return ctx.handoff('refund.request', { order }, { context: { complaint: text } }) }

    const { parcel, status } = await ctx.call('order.get', { order })
    // The desk does not know who carries the parcel, so it asks every carrier, and takes the first that does.
    for await (const { ok, value, provider } of ctx.fanout('parcel.track', { parcel }, { timeout: 5000 })) {
      if (ok) { return `Order ${order} is ${status}. ${provider.name} says: ${value}.` }
    }
    return `Order ${order} is ${status}, and no carrier has news of it.`
  })
}
