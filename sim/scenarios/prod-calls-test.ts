import assert from 'node:assert/strict'
import { Frame } from '../../protocols/call/frames.ts'
import { BarePeer } from '../bare-peer.ts'
import { answering, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Two tenants provide one capability. Neither sees nor calls the other\'s, though one admits the other, until it is asked for by name.',
  async run (sim) {
    const hub = await sim.hub()
    const live = await sim.agent({ ...answering('orders', 'order.create'), tenant: 'production' })
    const fake = await sim.agent({ ...answering('orders', 'order.create'), tenant: 'test', allowedTenants: ['production'] })
    const [shop, suite] = [await sim.agent({ name: 'shop', tenant: 'production' }), await sim.agent({ name: 'suite', tenant: 'test' })]

    assert.equal(await shop.call('order.create', null, { tenant: 'test' }), fake.id)
    for (const [caller, own] of [[shop, live], [suite, fake]]) {
      assert.deepEqual((await caller.find('order.create')).map(({ id }) => id), [own.id])
      for (let turn = 0; turn < 10; turn++) { assert.equal(await caller.call('order.create'), own.id) }
    }
    assert.deepEqual(await suite.find('order.create', { tenant: 'production' }), [])
    assert.equal(await outcomeOf(suite.call('order.create', null, { tenant: 'production' })), 'NO_PROVIDER')

    const stray = await BarePeer.start(sim, hub, 'stray')
    await stray.greet(live.id, await stray.enrol(await hub.invite({ tenant: 'test' }), 'stray'))
    await assert.rejects(stray.send(live.id, [[[Frame.CALL, 1, 'order.create', 0, '', 0]]]), /DENIED/)

    // Once the test tenant has rules, admitting production takes one of those as well.
    await hub.applyPolicy({ policies: [{ tenant: 'test', rules: [{ action: 'allow', capabilities: '*', provide: '*' }] }] })
    assert.equal(await outcomeOf(shop.call('order.create', null, { tenant: 'test' })), 'NO_PROVIDER')

    await live.stop()
    assert.equal(await outcomeOf(shop.call('order.create')), 'NO_PROVIDER')
  }
})
