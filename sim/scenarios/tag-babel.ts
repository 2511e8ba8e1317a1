import assert from 'node:assert/strict'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Teams name one thing differently. Each finds it with ask, with or without the hub, and the hub reports the look-alike names.',
  agents: 8,
  async run (sim, { agents }) {
    const hub = await sim.hub()
    const [warm, cold] = [await sim.agent({ name: 'warm' }), await sim.agent({ name: 'cold' })]
    // These take the DHT's places, so that with no hub only its records lead to the forecaster.
    await crowd(sim, agents, index => answering(`worker-${index}`, `job${index}`))
    const forecaster = await sim.agent(answering('forecaster', 'weather_query'))
    for (const tag of ['today_weather', 'getWeather', 'query-weather', '天气查询']) { assert.equal(await warm.ask(tag), forecaster.id) }

    const rival = await sim.agent(answering('rival', 'get_weather'))
    await sim.until(() => sim.events('look-alike').length > 0)
    assert.deepEqual(sim.events('look-alike').map(({ names }) => names), [['get_weather', 'weather_query']])
    await rival.stop()
    await sim.advance(2000)

    // A sure match is made from the caller's own copy: a hub that cannot answer costs it no time.
    sim.pause(hub)
    const before = sim.now
    assert.equal((await warm.match('today_weather'))[0].capability, 'weather_query')
    assert.equal(sim.now, before)

    sim.crash(hub)
    for (const caller of [warm, cold]) { assert.equal(await caller.ask('today_weather'), forecaster.id) }
  }
})
