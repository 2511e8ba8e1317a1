import { HEARTBEAT, SECOND } from '../../protocols/limits.ts'
import { answering, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A hidden agent is cut off from its relay for long enough that both ends lose track. Soon after, it can be called again.',
  async run (sim) {
    const hub = await sim.hub()
    const caller = await sim.agent({ name: 'caller', nat: 'symmetric' })
    const provider = await sim.agent({ ...answering('provider', 'work'), nat: 'symmetric' })

    sim.partition(provider, hub)
    await sim.advance(sim.random.between(SECOND, 10 * HEARTBEAT))
    await sim.restart(hub)
    sim.heal()

    await sim.until(async () => await outcomeOf(caller.call('work')) === 'ok', 2 * HEARTBEAT)
  }
})
