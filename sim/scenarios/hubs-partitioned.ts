import assert from 'node:assert/strict'
import { LEASE, SECOND } from '../../protocols/limits.ts'
import { answering, failureOf, hubs } from '../cast.ts'
import { scenario } from '../scenario.ts'
import type { Hub } from '../../bootstrap/interface.ts'

export default scenario({
  about: 'Two hubs are cut apart, and each side enrols, revokes and provides. They catch up afterwards, and no invite is spent twice.',
  async run (sim) {
    const [east, west] = await hubs(sim, 2)
    const at = async (hub: Hub): Promise<string> => hub.invite({ uses: 1 })
    const outcast = await sim.agent({ name: 'outcast', invite: await at(west) })
    const provider = await sim.agent({ ...answering('provider', 'work'), invite: await at(east) })
    const caller = await sim.agent({ name: 'caller', invite: await at(west) })
    const once = await at(east)

    sim.partition([east, provider], [west, outcast, caller])
    await east.revoke('outcast')
    await provider.provide('late', () => 'found')
    await west.invite({ name: 'billing' })
    const claims = await Promise.allSettled(['one', 'two', 'three'].map(async name => sim.agent({ name, invite: once })))
    assert.equal(claims.filter(({ status }) => status === 'fulfilled').length, 1)
    await sim.advance(2 * LEASE)
    assert.deepEqual(await caller.find('work'), [])

    sim.heal()
    const view = (hub: Hub): string => JSON.stringify([hub.status().members, hub.status().revoked, hub.agents().map(({ id, state, capabilities }) => [id, state, capabilities])])
    await sim.until(() => view(east) === view(west) && west.status().agents.online === 3, 30 * SECOND)
    assert.equal(await caller.call('late'), 'found')
    assert.equal((await failureOf(outcast.call('work'))).code, 'DENIED')
    assert.match((await failureOf(sim.agent({ name: 'billing', invite: await at(east) }))).message, /reserved/)
    assert.match((await failureOf(sim.agent({ name: 'four', invite: once }))).message, /spent/)
  }
})
