import assert from 'node:assert/strict'
import { answering, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'
import type { FallbackInput } from '../../node/interface.ts'

export default scenario({
  about: 'An intent scores between 0.4 and 0.7. The fallback gets it, with the candidates, and nothing is guessed.',
  async run (sim) {
    await sim.agent(answering('hotels', 'hotel.book'))
    await sim.agent(answering('weather', 'weather.query'))
    await sim.agent({ name: 'desk', setup: async agent => agent.provide('triage', given => given) })
    const caller = await sim.agent({ name: 'caller', fallback: 'triage' })
    const text = 'marine_weather_query'

    const [best] = await caller.match(text)
    assert.ok(best.confidence >= 0.4 && best.confidence < 0.7, `the confidence is ${best.confidence}`)
    const given = await caller.ask<FallbackInput>(text, { sea: 'Baltic' })
    assert.deepEqual([given.text, given.input, given.candidates[0]], [text, { sea: 'Baltic' }, { ...best, capability: 'weather.query' }])

    const { code, details } = await failureOf(caller.ask(text, null, { fallback: false }))
    assert.equal(code, 'LOW_CONFIDENCE')
    assert.deepEqual((details.candidates as unknown[])[0], best)
    assert.deepEqual(sim.events('run:start').map(({ capability }) => capability), ['triage'])
  }
})
