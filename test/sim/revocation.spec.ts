import { expect } from 'aegir/chai'
import { SECOND } from '../../protocols/limits.ts'
import { answering } from '../../sim/cast.ts'
import { createSim } from '../../sim/index.ts'
import { failure, range } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Sim } from '../../sim/index.ts'

describe('revocation across hubs', () => {
  let sim: Sim

  beforeEach(() => { sim = createSim() })
  afterEach(async () => sim.stop())

  it('ends every open connection of the member within a second, though it hears nothing from a hub and another hub is silent', async () => {
    const hubs = [await sim.hub()]
    const addHub = async (): Promise<Hub> => sim.hub({ invite: await hubs[0].invite({ hub: true }) })
    hubs.push(await addHub(), await addHub())
    const silent = await addHub()
    const providers = []
    for (const index of range(6)) { providers.push(await sim.agent({ ...answering(`provider${index}`, 'work'), invite: await hubs[index % 3].invite({ uses: 1 }) })) }
    const rogue = await sim.agent({ name: 'rogue', invite: await hubs[0].invite({ uses: 1 }) })
    for (const { id } of providers) { await rogue.call('work', null, { to: id }) }
    const joined = hubs[0].agents().filter(({ name }) => name !== 'rogue').map(({ hub }) => hub)
    expect(new Set(joined)).to.have.keys(hubs.map(({ id }) => id))
    sim.partition(rogue, hubs)
    sim.partition(silent)

    const revoked = hubs[0].revoke('rogue')
    await sim.advance(SECOND)

    expect(providers.flatMap(provider => provider.peers())).to.deep.equal([])
    await revoked
    await failure(rogue.call('work', null, { to: providers[1].id }), 'DENIED', 'revoked')
  })
})
