import assert from 'node:assert/strict'
import { failureOf } from '../../cast.ts'
import type { Workload } from '../troupe.ts'

const MEANINGS = [['today_weather', 'weather.query'], ['what is the weather forecast', 'weather.query'], ['book a hotel', 'hotel.book'], ['预订酒店', 'hotel.book']]

/** Whatever a caller has been able to learn of the catalog, an intent reaches the right capability or none. */
const intents: Workload = ({ random }) => ({
  setup: async agent => Promise.all([
    agent.provide('weather.query', { description: 'The weather forecast for a city' }, () => 'weather.query'),
    agent.provide('hotel.book', { description: 'Book a hotel', examples: ['预订酒店'] }, () => 'hotel.book')
  ]),

  async act (agent) {
    if (random.fraction() < 0.25) { throw await failureOf(agent.ask('cancel_hotel_booking')) }
    const [text, capability] = random.pick(MEANINGS)
    assert.equal(await agent.ask(text), capability)
  },

  async check (agents) {
    await agents[0].provide('currency.convert', () => 'currency.convert')
    for (const agent of agents) { assert.equal(await agent.ask('convert currency'), 'currency.convert') }
  }
})

export default intents
