// A travel agency of twelve agents that keeps busy, so that the console has something to show. The calls are real; the trips and the delays are made up.
import { setTimeout as sleep } from 'node:timers/promises'
import { ReachError, createAgent } from 'agent-reach'
import { z } from 'zod'

const CITIES = ['Beijing', 'Lagos', 'Lima', 'Oslo', 'Zurich']

const any = list => list[Math.floor(Math.random() * list.length)]
// Mostly near `ms`, and now and then several times that.
const work = ms => sleep(ms * (0.5 - Math.log(Math.random()) / 2))
const place = z.object({ city: z.string().meta({ description: 'Where to', examples: ['Lima'] }) })
const offers = z.array(z.object({ id: z.string(), price: z.number().describe('In euros') }))
const offer = (kind, city) => [1, 2].map(rank => ({ id: `${kind}-${city}-${rank}`, price: 40 * city.length * rank }))

const programs = {
  weather: agent => agent.provide('weather.query', { description: 'Current weather and forecast for a city', input: place, idempotent: true }, async ({ city }) => {
    await work(8)
    return { city, sky: any(['clear', 'cloudy', 'wet']) }
  }),

  flights: agent => agent.provide('flights.search', { description: 'Find flights to a city', input: place, output: offers, version: '2.1.0', concurrency: 4 }, async ({ city }) => {
    await work(70)
    return offer('flight', city)
  }),

  hotels: agent => agent.provide('hotels.search', { description: 'Find a hotel room in a city', input: place, output: offers }, async ({ city }) => {
    await work(40)
    if (Math.random() < 0.06) { throw new Error('the supplier answered 502') }
    return offer('room', city)
  }),

  writer: agent => agent.provide('text.summarise', { description: 'Summarise facts in a sentence', attributes: { model: 'small' } }, async ({ city, sky }) => {
    await work(220)
    return `${city} will be ${sky}.`
  }),

  planner: agent => agent.provide('trip.plan', { description: 'Plan a trip to a city, with flights, hotels and the weather', examples: ['plan my holiday'], input: place }, async (trip, ctx) => {
    const [weather, flights, hotels] = await Promise.all([ctx.call('weather.query', trip), ctx.call('flights.search', trip), ctx.call('hotels.search', trip).catch(() => [])])
    return { summary: await ctx.call('text.summarise', weather), flights, hotels }
  }),

  booking: agent => agent.provide('trip.book', { description: 'Book and pay for a trip', input: place }, async (trip, ctx) => {
    const [{ id, price }] = await ctx.call('flights.search', trip)
    return { id, receipt: await ctx.call('payment.charge', { euros: price }) }
  }),

  payments: async agent => {
    await agent.provide('payment.charge', { description: 'Charge a card', input: z.object({ euros: z.number() }) }, async () => {
      await work(30)
      return crypto.randomUUID()
    })
    // It fails until the task is a dead letter, and works once an operator retries that.
    let attempts = 0
    await agent.provide('payment.refund', { description: 'Refund a payment' }, () => {
      if (++attempts <= 5) { throw new ReachError('UNAVAILABLE', 'the bank is closed for maintenance') }
      return 'refunded'
    })
  }
}

// Two agents that listen nowhere stand for two behind firewalls: their calls go through the hub's relay.
const HIDDEN = ['booking', 'payments']

const agents = await Promise.all(['web', 'mobile', 'support', 'planner', 'weather', ...Object.keys(programs)].map(async name => {
  const agent = await createAgent({ name, ...HIDDEN.includes(name) && { listen: [] } })
  await programs[name]?.(agent)
  return agent
}))
const [web, mobile, support] = agents

// The first call is made alone, so that none pile up while the agents connect.
async function often (perSecond, act) {
  // The console is where the failures show.
  const once = async () => act({ city: any(CITIES) }).catch(() => {})
  const again = () => {
    once()
    setTimeout(again, -1000 * Math.log(Math.random()) / perSecond)
  }
  await once()
  again()
}

await often(4, trip => web.call('trip.plan', trip))
await often(1.5, trip => mobile.call('trip.plan', trip))
await often(2, trip => mobile.ask('weather forecast', trip))
await often(0.4, trip => support.call('trip.book', trip))
await often(0.7, trip => web.submit('trip.book', trip))
await support.submit('payment.refund', {})
// Nobody provides this, which raises an alert.
await support.call('visa.check', {}).catch(() => {})

process.send?.('ready')
