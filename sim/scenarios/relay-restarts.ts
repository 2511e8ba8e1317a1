import assert from 'node:assert/strict'
import { SECOND } from '../../protocols/limits.ts'
import { answering, outcomeOf, pathBetween } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The only relay restarts. A running call finishes, and hidden agents become reachable again.',
  async run (sim) {
    const hub = await sim.hub()
    const caller = await sim.agent({ name: 'caller', nat: 'symmetric' })
    const busy = await sim.agent({ ...answering('busy', 'slow', 5 * SECOND), nat: 'symmetric' })
    const idle = await sim.agent({ ...answering('idle', 'work'), nat: 'symmetric' })
    const running = caller.call('slow')
    await sim.until(() => sim.events('run:start').length > 0)

    sim.crash(hub)
    await sim.advance(sim.random.between(0, 30 * SECOND))
    await sim.restart(hub)

    assert.equal(await running, busy.id)
    assert.equal(sim.events('run:start').length, 1)
    await sim.until(async () => await outcomeOf(caller.call('work')) === 'ok', 15 * SECOND)
    assert.equal(pathBetween(caller, idle), 'relay')
  }
})
