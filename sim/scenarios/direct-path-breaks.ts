import assert from 'node:assert/strict'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, pathBetween } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A direct path dies in silence under a call. The relay takes over with one run, and gives way when the path is back.',
  async run (sim) {
    const caller = await sim.agent({ name: 'caller', nat: 'cone' })
    const provider = await sim.agent({ ...answering('provider', 'work', SECOND), nat: sim.random.pick(['cone', undefined]) })
    const bothAre = (path: string) => () => pathBetween(caller, provider) === path && pathBetween(provider, caller) === path
    await caller.call('work')
    await sim.advance(5 * SECOND)
    assert.ok(bothAre('direct')())

    const running = caller.call('work', null, { timeout: 6 * SECOND })
    await sim.advance(100)
    sim.partition(caller, provider)
    assert.equal(await running, provider.id)
    assert.equal(sim.events('run:start').length, 2)
    await sim.until(bothAre('relay'), SECOND)

    await sim.advance(5 * SECOND)
    sim.heal()
    await sim.until(bothAre('direct'), MINUTE)
    assert.equal(await caller.call('work'), provider.id)
  }
})
