import { expect } from 'aegir/chai'
import { FETCH, FOLLOW, OFFER } from '../../../protocols/broadcast/services.ts'
import { MINUTE, SECOND } from '../../../protocols/limits.ts'
import { crowd } from '../../../sim/cast.ts'
import { createSim } from '../../../sim/index.ts'
import { Meddler } from '../../../sim/meddler.ts'
import { Heard } from '../../fixtures/heard.ts'
import { failure, range } from '../../fixtures/outcomes.ts'
import type { Hub } from '../../../bootstrap/index.ts'
import type { Agent } from '../../../node/index.ts'
import type { Sim } from '../../../sim/index.ts'

describe('topics under faults', function () {
  this.timeout(120_000)
  let sim: Sim
  let hub: Hub
  let publisher: Agent
  let subscriber: Agent
  let heard: Heard

  const audience = async (count: number): Promise<Array<{ agent: Agent, heard: Heard }>> => (
    Promise.all((await crowd(sim, count, index => ({ name: `agent-${index}` }))).map(async agent => ({ agent, heard: await Heard.on(agent, 'news') })))
  )

  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub()
    publisher = await sim.agent({ name: 'publisher' })
    subscriber = await sim.agent({ name: 'subscriber' })
    heard = await Heard.on(subscriber, 'news')
  })
  afterEach(async () => sim.stop())

  const outage = async (during: () => Promise<unknown>, ms = 20 * SECOND): Promise<void> => {
    sim.partition(subscriber)
    sim.cut(subscriber)
    await sim.advance(SECOND)
    await during()
    await sim.advance(ms)
    sim.heal()
  }

  it('repairs the last messages after an outage, though none follows them', async () => {
    await publisher.broadcast('news', 0)
    await outage(async () => Promise.all([publisher.publish('news', 1), publisher.publish('news', Buffer.alloc(200_000)), publisher.publish('news', 3)]))

    expect((await heard.count(4)).map(data => typeof data === 'number' ? data : 'large')).to.deep.equal([0, 1, 'large', 3])
  })

  it('repairs what a publisher sent before it could know of the subscriber, and nothing from before the subscription', async () => {
    await heard.subscription.unsubscribe()
    const early = await sim.agent({ name: 'early' })
    await early.publish('news', 'before')
    heard = await Heard.on(subscriber, 'news')
    await outage(async () => publisher.publish('news', 'during'))

    await heard.count(1)
    await sim.advance(MINUTE)
    expect([heard.data, heard.missed]).to.deep.equal([['during'], []])
  })

  it('loses nothing to the time that a late request to follow spends on its way', async () => {
    await publisher.publish('other', 'so that it is known as a publisher')
    sim.partition(publisher)
    sim.link(publisher, subscriber, { latency: 200 })
    const late = await Heard.on(subscriber, 'other')
    await publisher.publish('other', 'just after')
    await sim.advance(5 * SECOND)
    sim.heal()
    sim.partition(publisher, hub)

    await sim.until(() => late.data.includes('just after'))
  })

  /** Subscribes over a slow link to a publisher that no hub can tell of it, which then publishes at once. */
  async function subscribeSlowly (latency: number): Promise<Heard> {
    await publisher.publish('other', 'so that it is known as a publisher')
    sim.partition(publisher, hub)
    sim.link(publisher, subscriber, { latency })
    const late = await Heard.on(subscriber, 'other')
    await publisher.publish('other', 'just after')
    return late
  }

  it('loses nothing when the first request to follow takes longer than subscribe waits', async () => {
    const late = await subscribeSlowly(300)

    await sim.until(() => late.data.includes('just after'))
  })

  it('loses nothing while the subscriber\'s age is on its way', async () => {
    // At this latency the subscriber gives its age as 0 just before subscribe stops waiting.
    const late = await subscribeSlowly(146)

    await sim.advance(MINUTE)
    expect([late.data, late.missed]).to.deep.equal([['just after'], []])
  })

  it('reports a gap that the publisher\'s history no longer covers, to the message', async () => {
    await publisher.broadcast('news', { number: -1 })
    await outage(async () => { for (const number of range(1300)) { await publisher.publish('news', { number, load: Buffer.alloc(60_000) }) } })

    const numbers = (await heard.count(1301) as Array<{ number: number }>).map(({ number }) => number)
    expect(heard.missedCount).to.be.within(1, 1000)
    expect(numbers).to.deep.equal([-1, ...range(1300).slice(heard.missedCount)])
    expect(heard.missed[0].reason).to.equal('lost')
  })

  it('says that messages may be missing after an outage so long that the publisher gave up', async () => {
    await publisher.broadcast('news', 0)
    await outage(async () => publisher.publish('news', 1), 10 * MINUTE)

    await sim.until(() => heard.missed.length > 0)
    await publisher.broadcast('news', 2)
    expect(heard.data).to.deep.equal([0, 2])
    expect(heard.missed.map(({ count, reason }) => ({ count, reason }))).to.deep.equal([{ count: undefined, reason: 'lost' }])
  })

  it('names who confirmed a broadcast and who is missing', async () => {
    const [frozen, crashed, stopped] = await audience(3)
    await sim.agent({ name: 'deaf' })
    await sim.agent({ name: 'foreign', tenant: 'other', setup: async agent => agent.subscribe('news', () => expect.fail()) })
    sim.pause(frozen.agent)
    sim.crash(crashed.agent)
    await stopped.agent.stop()

    expect(await publisher.broadcast('news', 1, { priority: 'control' })).to.deep.equal({ confirmed: ['subscriber'], missing: ['agent-0', 'agent-1'] })
    expect(await publisher.broadcast('news', 2, { all: true, timeout: 500 })).to.deep.equal({ confirmed: ['subscriber'], missing: ['agent-0', 'agent-1', 'deaf'] })
    await failure(publisher.broadcast('news', 3, { signal: AbortSignal.timeout(50) }), 'CANCELLED')
    sim.resume(frozen.agent)
    expect(await frozen.heard.count(3)).to.deep.equal([1, 2, 3])
  })

  it('gets a control broadcast past calls that fill the link', async () => {
    await subscriber.provide('store', () => {})
    await publisher.broadcast('news', 0, { priority: 'control' })
    sim.link(publisher, subscriber, { bandwidth: 2_000_000 })
    const flood = Promise.all(range(10).map(async () => publisher.call('store', Buffer.alloc(2_000_000))))
    await sim.advance(SECOND)

    expect((await publisher.broadcast('news', 'stop', { priority: 'control', timeout: 2 * SECOND })).confirmed).to.deep.equal(['subscriber'])
    await flood
  })

  it('forms a mesh among subscribers that never met, which works with the hub dead and costs nothing when idle', async () => {
    const all = [...await audience(20), { agent: subscriber, heard }]
    for (const number of range(3)) {
      await publisher.publish('news', number)
      await sim.advance(2 * SECOND)
    }
    sim.crash(hub)
    // The publisher can now reach only a third of them itself.
    sim.partition(publisher, all.filter((_, index) => index % 3 !== 0).map(({ agent }) => agent))

    await publisher.publish('news', 3)
    await sim.advance(100)
    expect(all.map(({ heard }) => heard.data)).to.deep.equal(all.map(() => range(4)))

    sim.heal()
    await sim.restart(hub)
    await sim.advance(2 * MINUTE)
    const sent = (): number => [publisher, ...all.map(({ agent }) => agent)].reduce((sum, agent) => sum + sim.traffic(agent).bytes, 0)
    const before = sent()
    await sim.advance(2 * MINUTE)
    expect((sent() - before) / 120 / 22).to.be.below(50)
  })

  it('gets a large body round a subscriber that dies while passing it on', async () => {
    const all = [...await audience(9), { agent: subscriber, heard }]
    sim.link({ bandwidth: 10_000_000 })
    await publisher.broadcast('news', 0)
    const result = publisher.broadcast('news', Buffer.alloc(4_000_000, 7), { timeout: MINUTE })
    await sim.advance(300)
    const [{ agent: busiest }] = all.sort((a, b) => sim.traffic(b.agent).bytes - sim.traffic(a.agent).bytes)
    expect(sim.traffic(busiest).bytes).to.be.above(500_000)
    sim.crash(busiest)

    expect((await result).missing).to.deep.equal([busiest.name])
    for (const { heard } of all.slice(1)) { expect(Buffer.alloc(4_000_000, 7).equals(heard.data[1] as Buffer)).to.equal(true) }
  })

  it('lets a frozen subscriber hold up the others only briefly', async () => {
    const [frozen] = await audience(1)
    await publisher.broadcast('news', 0)
    sim.pause(frozen.agent)
    const began = sim.now

    for (const fill of range(200)) { await publisher.publish('news', Buffer.alloc(60_000, fill)) }
    await heard.count(201)

    expect(sim.now - began).to.be.below(5 * SECOND)
    sim.resume(frozen.agent)
    expect(await frozen.heard.count(201)).to.have.length(201)
  })

  it('stops waiting for a frozen subscriber when a second stop has no grace, and names it', async () => {
    await publisher.broadcast('news', 0)
    sim.pause(subscriber)
    await publisher.publish('news', 1)
    const patient = publisher.stop()
    await sim.advance(100)
    const began = sim.now

    await Promise.all([patient, publisher.stop({ grace: 0 })])

    expect(sim.now - began).to.be.below(4 * SECOND)
    expect(sim.events('unconfirmed', publisher).map(({ missing }) => missing)).to.deep.equal([['subscriber']])
  })

  it('warns of a refused message whose promise is ignored', async () => {
    void publisher.publish('news.*', 0)
    await sim.advance(SECOND)

    expect(sim.events('warning', publisher).map(({ code }) => code)).to.deep.equal(['INVALID_INPUT'])
  })

  it('keeps a publisher that awaits to the pace of a slow link', async () => {
    await publisher.broadcast('news', 0)
    sim.link(publisher, subscriber, { bandwidth: 1_000_000 })

    for (const fill of range(4)) { await publisher.publish('news', Buffer.alloc(5_000_000, fill)) }

    expect(heard.data).to.have.length(4)
  })

  it('replaces the key when a subscriber is revoked', async () => {
    const [revoked] = await audience(1)
    const meddler = await Meddler.start(sim, hub, 'news')
    await publisher.broadcast('news', 0)
    await meddler.link(publisher)
    await sim.advance(SECOND)

    await publisher.broadcast('news', 1)
    await publisher.broadcast('news', 2)
    await hub.revoke(revoked.agent.id)
    expect(await publisher.broadcast('news', 3)).to.deep.equal({ confirmed: ['subscriber'], missing: [] })
    await sim.advance(SECOND)

    expect(meddler.overheard.map(parcel => parcel.open().key)).to.deep.equal([0, 0, 3])
    expect([heard.data, revoked.heard.data]).to.deep.equal([[0, 1, 2, 3], [0, 1, 2]])
  })

  it('lets another tenant\'s member neither read nor inject', async () => {
    const meddler = await Meddler.start(sim, hub, 'news', 'other')
    const { services } = meddler.member
    const subscription = { pattern: 'news', id: 'x' }
    await publisher.broadcast('news', 0)
    await Promise.all([meddler.link(publisher), meddler.link(subscriber)])

    await failure(services.request(publisher.id, FOLLOW, { subscription, age: 0, seq: 0, addresses: [] }), 'DENIED', 'do not cross tenants')
    await failure(services.request(publisher.id, FETCH, { hash: 'x', failed: [] }), 'DENIED')
    await failure(services.request(subscriber.id, OFFER, { subscription, feed: 'x', start: 0, late: false, oldest: 0, head: 0, keys: [], envelopes: [], neighbours: [] }), 'DENIED')
    await (await sim.agent({ name: 'foreign', tenant: 'other', allowedTenants: ['*'] })).publish('news', 'injected')
    await publisher.broadcast('news', 1)
    await sim.advance(SECOND)

    expect([heard.data, meddler.overheard]).to.deep.equal([[0, 1], []])
    expect(subscriber.stats().refusals).to.include({ gossip: 1, publisher: 1 })
  })
})
