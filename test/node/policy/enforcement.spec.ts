import { expect } from 'aegir/chai'
import { SECOND } from '../../../protocols/limits.ts'
import { answering, outcomeOf } from '../../../sim/cast.ts'
import { createSim } from '../../../sim/index.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { collect, failure } from '../../fixtures/outcomes.ts'
import { ALL_PROVIDE, ruled } from './rules.ts'
import type { ReachHub } from '../../../bootstrap/hub.ts'
import type { Hub, PolicyRule } from '../../../bootstrap/index.ts'
import type { Agent, ReachError } from '../../../node/index.ts'
import type { Sim } from '../../../sim/index.ts'

const ORDERS: PolicyRule = { name: 'orders', action: 'allow', caller: 'support', capabilities: ['order.*'] }

describe('a policy in force', () => {
  let sim: Sim
  let hub: Hub
  let shop: Agent
  let support: Agent
  const apply = async (...rules: PolicyRule[]): Promise<unknown> => hub.applyPolicy(ruled(rules))

  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub({ policy: ruled([ORDERS, ALL_PROVIDE]) })
    shop = await sim.agent({
      name: 'shop',
      invite: await hub.invite({ name: 'shop' }),
      setup: async agent => {
        await agent.provide('order.get', { description: 'Look up an order' }, () => agent.id)
        await agent.provide('payment.refund', { description: 'Refund a payment' }, () => 'refunded')
      }
    })
    support = await sim.agent({ name: 'support', invite: await hub.invite({ name: 'support' }) })
  })
  afterEach(async () => sim.stop())

  it('denies a forbidden name at once, with the rule, by every verb, and audits it', async () => {
    expect(await support.call('order.get')).to.equal(shop.id)
    const began = sim.now
    for (const verb of ['call', 'notify', 'submit'] as const) {
      expect((await failure(support[verb]('payment.refund'), 'DENIED', '"support" may not call "payment.refund"')).details.rule).to.equal('default#default')
    }
    for (const verb of ['stream', 'fanout'] as const) { await failure(collect(support[verb]('payment.refund')), 'DENIED') }
    await failure(support.publish('orders.new'), 'DENIED', 'may not publish to')
    await failure(support.subscribe('orders.>', () => {}), 'DENIED', 'may not subscribe to')
    expect(sim.now - began).to.be.below(1)
    expect((await hub.audit({ outcome: 'DENIED' })).entries.map(({ caller, action, capability, count }) => [caller?.name, action, capability, count])).to.have.deep.members([
      ['support', undefined, 'payment.refund', 5], ['support', 'publish', 'orders.new', 1], ['support', 'subscribe', 'orders.>', 1]
    ])
  })

  it('hides what a caller may not call, until it may', async () => {
    const seen = async (): Promise<unknown[]> => [(await support.find('payment.refund')).length, (await support.match('refund a payment')).some(({ capability }) => capability === 'payment.refund')]
    expect(await seen()).to.deep.equal([0, false])
    await apply({ action: 'allow', capabilities: '*' }, { action: 'deny', capabilities: 'payment.refund' }, ALL_PROVIDE)
    expect((await failure(support.call('payment.refunds'), 'NO_PROVIDER')).details.near).to.deep.equal([])
    await apply({ action: 'allow', capabilities: '*' }, ALL_PROVIDE)
    expect(await seen()).to.deep.equal([1, true])
    await failure(support.call('payment.refunds'), 'NO_PROVIDER', 'Did you mean "payment.refund"')
  })

  it('judges each input by a condition, and explains that', async () => {
    await apply({ name: 'small', action: 'allow', capabilities: 'payment.refund', condition: 'input.amount <= 100' }, ALL_PROVIDE)
    expect([await support.call('payment.refund', { amount: 100 }), await (await support.submit('payment.refund', { amount: 1 })).result()]).to.deep.equal(['refunded', 'refunded'])
    await failure(support.call('payment.refund', { amount: 101 }), 'DENIED', '"input.amount <= 100" does not hold')
    await failure(support.submit('payment.refund', { amount: 101 }), 'DENIED')
    expect((await support.explain('payment.refund')).policy).to.deep.equal({
      verdict: 'depends', rules: [{ name: 'small', action: 'allow', condition: 'input.amount <= 100' }, { name: 'default#default', action: 'deny' }]
    })
  })

  it('refuses a forbidden provide, and routes round a provider that loses the right', async () => {
    const spare = await sim.agent(answering('spare', 'order.get'))
    const answers = async (): Promise<Set<unknown>> => new Set(await Promise.all(Array.from({ length: 8 }, async () => support.call('order.get'))))
    expect((await answers()).size).to.equal(2)
    await apply(ORDERS, { action: 'allow', caller: 'shop', provide: '*' })
    await failure(spare.provide('order.cancel', () => 1), 'DENIED', '"spare" may not provide "order.cancel"')
    expect([...await answers()]).to.deep.equal([shop.id])
    expect(hub.capabilities().find(({ name }) => name === 'order.get')?.providers).to.have.lengthOf(1)
    expect((await support.explain('order.get')).candidates.at(-1)?.reason).to.include('does not let it provide')
    await apply(ORDERS, ALL_PROVIDE)
    expect((await answers()).size).to.equal(2)
  })

  it('opens a tenant only if its rules and the provider both do', async () => {
    const open = await sim.agent({ ...answering('open', 'order.list'), allowedTenants: ['partner'] })
    const partner = await sim.agent({ name: 'partner', tenant: 'partner' })
    const outcomes = async (): Promise<string[]> => Promise.all(['order.list', 'order.get'].map(async name => outcomeOf(partner.call(name, null, { tenant: 'default' }))))
    expect(await outcomes()).to.deep.equal(['NO_PROVIDER', 'NO_PROVIDER'])
    await apply({ action: 'allow', callerTenant: 'partner', capabilities: 'order.*' }, ALL_PROVIDE)
    expect(await outcomes()).to.deep.equal(['ok', 'NO_PROVIDER'])
    expect(sim.events('run:start', open)).to.have.lengthOf(1)
  })

  it('cuts off the running and the waiting work that a change forbids, and no other', async () => {
    const [held, kept] = [new HeldHandler(), new HeldHandler()]
    await shop.provide('order.export', { concurrency: 2 }, held.handler)
    await shop.provide('order.keep', kept.handler)
    const tasks = [await support.submit('order.export')]
    await held.started()
    const calls = [1, 2].map(async () => failure(support.call('order.export'), 'DENIED'))
    const keeping = support.call('order.keep', 'kept')
    tasks.push(await support.submit('order.export'), await support.submit('order.export'))
    const unprovided = await support.submit('order.later')
    await sim.advance(SECOND)

    await apply({ ...ORDERS, capabilities: 'order.keep' }, ALL_PROVIDE)
    expect((await Promise.all(calls)).map(({ details }) => details.mayHaveRun)).to.deep.equal([true, undefined])
    for (const task of [...tasks, unprovided]) { await failure(task.result(), 'DENIED') }
    expect(held.runs.map(({ ctx }) => ctx.signal.aborted)).to.deep.equal([true, true])
    held.release()
    kept.release()
    expect(await keeping).to.equal('kept')
  })

  it('moves waiting tasks off a provider that loses the right', async () => {
    const held = new HeldHandler()
    await shop.provide('order.ship', { concurrency: 1 }, held.handler)
    const [, waiting] = [await support.submit('order.ship'), await support.submit('order.ship')]
    await sim.advance(SECOND)
    const spare = await sim.agent(answering('spare', 'order.ship'))
    await apply(ORDERS, ALL_PROVIDE, { action: 'deny', caller: 'shop', provide: 'order.ship' })
    expect(await waiting.result()).to.equal(spare.id)
    held.release()
  })

  it('takes back the letter of an absent provider that loses the right', async () => {
    await shop.stop()
    const task = await support.submit('order.get')
    await sim.advance(5 * SECOND)
    await apply(ORDERS, ALL_PROVIDE, { action: 'deny', caller: 'shop', provide: 'order.get' })
    await sim.advance(5 * SECOND)
    expect(task.state).to.equal('pending')
    const spare = await sim.agent(answering('spare', 'order.get'))
    expect(await task.result()).to.equal(spare.id)
  })

  it('ends a subscription that a change forbids, and says so', async () => {
    const [heard, ends]: [unknown[], ReachError[]] = [[], []]
    const publishing: PolicyRule = { action: 'allow', caller: 'shop', publish: 'orders.>' }
    await apply(publishing, { action: 'allow', subscribe: 'orders.*' })
    await support.subscribe('orders.*', data => heard.push(data), { onEnd: why => ends.push(why) })
    await shop.broadcast('orders.new', 1)
    await apply(publishing)
    expect(await shop.broadcast('orders.new', 2)).to.deep.equal({ confirmed: [], missing: [] })
    expect([heard, ends.map(({ code }) => code)]).to.deep.equal([[1], ['DENIED']])
  })

  it('serves a subscriber that heard of its right before the publisher did', async () => {
    const heard: unknown[] = []
    const publishing: PolicyRule = { action: 'allow', publish: 'orders.>' }
    await apply(publishing)
    await shop.broadcast('orders.new', 1)
    sim.partition(shop, hub)
    await support.diagnose('shop').catch(() => {})
    await apply(publishing, { action: 'allow', subscribe: 'orders.*' })
    await support.subscribe('orders.*', data => heard.push(data))
    await sim.until(() => sim.events('policy', shop).length === 3)
    sim.heal()
    await shop.broadcast('orders.new', 2)
    expect(heard).to.deep.equal([2])
  })

  it('keeps a session open to the agents that were called in it or given it', async () => {
    await shop.provide('order.note', async (_, { session }) => session?.get('topic'))
    const session = support.session('user-42')
    await session.set('topic', 'late parcel')
    expect(await support.call('order.note', null, { session })).to.equal('late parcel')
    const snoop = await sim.agent({ name: 'snoop' })
    await failure(snoop.session({ id: 'user-42', owner: support.id }).get('topic'), 'DENIED', 'called in it')
    expect(await snoop.session(session.toJSON()).get('topic')).to.equal('late parcel')
  })

  it('reaches members within a second, and holds with the hub dead and after a restart', async () => {
    const began = sim.now
    await apply(ALL_PROVIDE)
    expect([shop, support].map(agent => (sim.events('policy', agent).at(-1)?.at ?? 0) - began).every(ms => ms > 0 && ms < SECOND)).to.equal(true)
    sim.crash(hub)
    await failure((await sim.restart(support)).call('order.get'), 'DENIED')
    expect((await sim.restart(hub)).policy().policies[0].rules).to.deep.equal([ALL_PROVIDE])
  })

  it('reaches a member that missed it through any peer that it meets', async () => {
    await support.call('order.get')
    sim.partition(shop, hub)
    await apply({ ...ORDERS, capabilities: '*' }, ALL_PROVIDE)
    sim.crash(hub)
    await sim.until(() => sim.events('policy', shop).length === 2, 2 * SECOND)
    sim.heal()
    await sim.restart(hub)
    expect(await support.call('payment.refund')).to.equal('refunded')
  })

  it('allows nothing under a policy that it cannot read', async () => {
    await (hub as ReachHub).publishDocument('policy', { version: 1, policies: [{ tenant: 'default', rules: [{ ...ORDERS, onlyOn: 'Mondays' }, ALL_PROVIDE] }] })
    await failure(support.call('order.get'), 'DENIED', '#unreadable')
    expect(sim.events('warning', support).map(({ code }) => code)).to.include('VERSION_MISMATCH')
  })
})
