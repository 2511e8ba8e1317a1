import assert from 'node:assert/strict'
import { Frame, NOTIFY } from '../../protocols/call/frames.ts'
import { POST } from '../../protocols/task.ts'
import { pack } from '../../protocols/value/codec.ts'
import { BarePeer } from '../bare-peer.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A member skips its own checks, and calls, notifies and submits what it may not. The callee refuses each, and audits it with the rule.',
  async run (sim) {
    const hub = await sim.hub({
      policy: {
        policies: [{
          tenant: 'default',
          rules: [
            { action: 'allow', caller: 'support', capabilities: ['order.*'] },
            { name: 'own-orders', action: 'deny', capabilities: ['order.*'], condition: 'input.customer == "*"' },
            { action: 'allow', provide: ['*'] }
          ]
        }]
      }
    })
    const shop = await sim.agent({ name: 'shop', setup: async agent => Promise.all(['order.get', 'payment.refund'].map(async name => agent.provide(name, () => name))) })
    const support = await BarePeer.start(sim, hub, 'support')
    await support.greet(shop.id, await support.enrol(await hub.invite({ name: 'support' }), 'support'))
    const call = async (name: string, input: unknown, flags = 0): Promise<unknown> => support.send(shop.id, [[[Frame.CALL, 1, name, 0, '', flags], input]])

    assert.equal(await call('order.get', { customer: 'ada' }), 'order.get')
    await assert.rejects(call('order.get', { customer: '*' }), /DENIED.*own-orders/)
    await assert.rejects(call('payment.refund', {}), /DENIED.*default#default/)
    await assert.rejects(call('payment.refund', {}, NOTIFY), /DENIED/)
    const parcel = pack({ capability: 'payment.refund', input: Buffer.from(pack({})), traceId: '' })
    await call(POST.name, { offers: [{ id: 'dpivot', round: 1, store: shop.id, durable: true, movable: false, since: Date.now(), again: false, heard: 0, parcel }] })
    assert.equal((await shop.tasks.show('dpivot'))?.state, 'failed')

    assert.deepEqual(sim.events('run:start').map(({ capability }) => capability), ['order.get'])
    const { entries } = await hub.audit({ caller: 'support', outcome: 'DENIED' })
    assert.deepEqual(entries.flatMap(({ capability, rule, count = 1 }) => new Array<string>(count).fill(`${capability} ${rule}`)).sort(), [
      'order.get own-orders', ...new Array<string>(3).fill('payment.refund default#default')
    ])
  }
})
