// A provider. It needs no address and no invite, since it runs beside the hub. Its weather is made up.
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent } from 'agent-reach'
import { z } from 'zod'

const SKIES = ['clear', 'cloudy', 'windy', 'wet']

const agent = await createAgent({ name: process.argv[2] })
const input = z.object({ city: z.string() })
const skyOver = city => SKIES[city.length % SKIES.length]

await agent.provide('weather.query', { description: 'Current weather for a city', input }, ({ city }) => (
  { city, sky: skyOver(city), from: agent.name }
))

await agent.provide('weather.describe', { description: 'A forecast, word by word', input }, async function * ({ city }) {
  for (const word of `Tomorrow in ${city} will be ${skyOver(city)}, with a light breeze by evening.`.split(' ')) {
    await sleep(60)
    yield `${word} `
  }
})

// Running it twice does no harm, so a call may move to another provider if this one dies under it.
await agent.provide('weather.simulate', { description: 'A slow forecast', input, idempotent: true }, async ({ city }, ctx) => {
  ctx.progress({ startedOn: agent.name })
  await sleep(1500, undefined, { signal: ctx.signal })
  return { city, nextWeek: skyOver(city), from: agent.name }
})

// The library installs no signal handler of its own.
process.once('SIGTERM', async () => {
  await agent.stop({ grace: 1000 })
  process.exit()
})
process.send?.('ready')
