import assert from 'node:assert/strict'
import { Frame } from '../../protocols/call/frames.ts'
import { BarePeer } from '../bare-peer.ts'
import { outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A stranger, and then a member, claims another\'s name. Each is refused.',
  async run (sim) {
    const hub = await sim.hub()
    const billing = await sim.agent({ name: 'billing', invite: await hub.invite({ name: 'billing' }) })
    const vault = await sim.agent({ name: 'vault', setup: async agent => agent.provide('whoami', (_, { caller }) => caller.name) })
    const impostor = await BarePeer.start(sim, hub, 'impostor')
    const call = async (): Promise<unknown> => impostor.send(vault.id, [[[Frame.CALL, 1, 'whoami', 0, '', 0]]])

    await assert.rejects(call())
    assert.equal(await outcomeOf(impostor.enrol(await hub.invite(), 'billing')), 'DENIED')

    // A greeting is answered with a credential, so any member can get hold of another's.
    const own = await impostor.enrol(await hub.invite(), 'intern')
    assert.equal(await outcomeOf(impostor.greet(vault.id, await impostor.greet(billing.id, own))), 'DENIED')
    assert.equal(sim.events('run:start').length, 0)

    await impostor.greet(vault.id, own)
    assert.equal(await call(), 'intern')
  }
})
