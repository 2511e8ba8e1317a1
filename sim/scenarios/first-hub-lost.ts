import assert from 'node:assert/strict'
import { CREDENTIAL_LIFE, DAY, HEARTBEAT, SECOND } from '../../protocols/limits.ts'
import { answering, hubs } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The hub that made the network is lost for good. Enrolment and renewal go on, even of a credential that lapsed while no hub was up.',
  async run (sim) {
    const [first, second] = await hubs(sim, 2)
    const rootKey = first.rootKey.export()
    const invite = await first.invite({ ttl: 'never' })
    const provider = await sim.agent({ ...answering('provider', 'work'), invite: await first.invite({ uses: 1 }) })

    sim.partition(first)
    sim.crash(first)
    const caller = await sim.agent({ name: 'caller', invite })
    assert.equal(await caller.call('work'), provider.id)
    await sim.until(() => second.status().joined === 2, 2 * HEARTBEAT)
    await second.retire(first.id, { rootKey })

    sim.crash(second)
    for (const node of [second, provider, caller]) { sim.skew(node, CREDENTIAL_LIFE + DAY) }
    await sim.advance(5 * HEARTBEAT)
    const back = await sim.restart(second)
    await sim.until(() => back.status().joined === 2, 10 * SECOND)
    sim.cut(caller, provider)
    assert.equal(await caller.call('work'), provider.id)
  }
})
