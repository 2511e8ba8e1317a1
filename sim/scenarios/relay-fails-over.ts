import assert from 'node:assert/strict'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

const IDLE = 10 * MINUTE
const UPKEEP = 50

export default scenario({
  about: 'A hidden agent keeps two relays for under 50 bytes a second. The one under a call vanishes, and the other carries it on.',
  async run (sim) {
    const first = await sim.hub()
    const hubs = [first, await sim.hub({ invite: await first.invite({ hub: true }) })]
    const caller = await sim.agent({ name: 'caller', nat: 'symmetric' })
    const provider = await sim.agent({ ...answering('provider', 'work', 2 * SECOND), nat: 'symmetric' })
    await sim.until(() => hubs.every(hub => hub.status().relay.reservations === 2), 10 * SECOND)

    await sim.advance(MINUTE)
    const before = sim.traffic(provider).bytes
    await sim.advance(IDLE)
    const upkeep = (sim.traffic(provider).bytes - before) / (IDLE / SECOND)
    assert.ok(upkeep < UPKEEP, `an idle agent sent ${upkeep} bytes a second`)

    const running = caller.call('work', null, { timeout: 10 * SECOND })
    await sim.advance(SECOND)
    sim.partition(hubs.filter(hub => hub.status().relay.circuits > 0))
    assert.equal(await running, provider.id)
    assert.equal(sim.events('run:start').length, 1)
  }
})
