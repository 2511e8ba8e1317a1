import assert from 'node:assert/strict'
import { MINUTE } from '../../protocols/limits.ts'
import { answering, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A session\'s owner dies. Writes fail as UNAVAILABLE until it is back, with the events and the choice of provider. 30 idle minutes end the session.',
  async run (sim) {
    let owner = await sim.agent({ name: 'owner' })
    const writer = await sim.agent({ name: 'writer' })
    const first = await sim.agent(answering('first', 'work'))
    await owner.call('work', null, { session: 'chat' })
    const shared = writer.session(owner.session('chat').toJSON())
    await shared.set('step', 1)

    sim.crash(owner)
    assert.equal((await failureOf(shared.set('step', 2))).code, 'UNAVAILABLE')
    await sim.agent({ name: 'newcomer', setup: async agent => agent.provide('work', { weight: 1000 }, () => agent.id) })
    owner = await sim.restart(owner)

    assert.equal(await shared.update<number>('step', (step = 0) => step + 10), 11)
    assert.equal(await owner.call('work', null, { session: 'chat' }), first.id)

    await sim.advance(20 * MINUTE)
    await owner.call('work', null, { session: 'chat' })
    await sim.advance(20 * MINUTE)
    owner = await sim.restart(owner)
    assert.equal((await owner.session('chat').events()).length, 2)

    await sim.advance(30 * MINUTE)
    assert.deepEqual(await shared.state(), {})
    assert.equal(await shared.append('again'), 0)
  }
})
