import { randomBytes } from 'node:crypto'
import { expect } from 'aegir/chai'
import { Heard } from '../../fixtures/heard.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { nextEvent } from '../../fixtures/next-event.ts'
import { failure, range } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'

describe('publish and subscribe', function () {
  this.timeout(60_000)
  let network: TestNetwork
  let publisher: Agent
  let subscriber: Agent

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    publisher = await network.agent('publisher')
    subscriber = await network.agent('subscriber')
  })
  afterEach(async () => network.stop())

  it('shows no topic among the capabilities, or as a near name', async () => {
    await Heard.on(subscriber, 'news')
    await publisher.broadcast('news', 0)

    expect([network.hub.capabilities(), network.hub.status().capabilities, await publisher.match('subscribers of news')]).to.deep.equal([[], 0, []])
    expect((await failure(publisher.call('subscribers.news'), 'NO_PROVIDER')).message).to.not.include('$')
  })

  it('matches one level with * and the rest with >, in the publisher\'s order across topics', async () => {
    const topics = ['alerts', 'alerts.disk', 'other.disk', 'alerts.disk.full', '警报.磁盘', 'alerts.cpu']
    const expected = {
      'alerts.*': ['alerts.disk', 'alerts.cpu'],
      'alerts.>': ['alerts.disk', 'alerts.disk.full', 'alerts.cpu'],
      '*.disk': ['alerts.disk', 'other.disk'],
      '>': topics,
      alerts: ['alerts']
    }
    const heard = await Promise.all(Object.keys(expected).map(async pattern => Heard.on(subscriber, pattern)))

    for (const topic of topics) { void publisher.publish(topic, topic) }
    await publisher.stop()

    expect(heard.map(({ data }) => data)).to.deep.equal(Object.values(expected))
    expect(heard[3].infos[1]).to.deep.include({ topic: 'alerts.disk', from: { id: publisher.id, name: 'publisher', tenant: 'default', roles: [] } })
  })

  it('delivers what is published right after subscribe resolves, and nothing from before or after the subscription', async () => {
    for (const round of range(10)) {
      await publisher.publish('news', 'too early')
      const heard = await Heard.on(subscriber, 'news')
      await publisher.publish('news', round)
      await heard.count(1)
      await heard.subscription.unsubscribe()

      expect(await publisher.broadcast('news', 'too late')).to.deep.equal({ confirmed: [], missing: [] })
      expect(heard.data).to.deep.equal([round])
    }
  })

  it('gives every subscriber a burst once and in order, its own publisher included', async () => {
    const heard = await Promise.all([subscriber, subscriber, publisher].map(async agent => Heard.on(agent, 'ticks', { also: async () => {} })))

    for (const tick of range(100_000)) { await publisher.publish('ticks', tick) }
    await publisher.stop()

    for (const { data, missed } of heard) {
      expect(missed).to.deep.equal([])
      expect(data).to.have.length(100_000)
      expect(data.findIndex((tick, at) => tick !== at)).to.equal(-1)
    }
  })

  it('carries the values that calls do, as they were when published, with a large one in its place', async () => {
    const heard = await Heard.on(subscriber, 'values')
    const large = randomBytes(3_000_000)
    const rich = { when: new Date(5), big: 2n ** 70n, bytes: Buffer.from('hi'), list: [1] }

    void publisher.publish('values', rich)
    rich.list.push(2)
    void publisher.publish('values', large)
    void publisher.publish('values')

    const [first, second, third] = await heard.count(3)
    expect(first).to.deep.equal({ ...rich, list: [1] })
    expect(large.equals(second as Buffer)).to.equal(true)
    expect(third).to.equal(undefined)
  })

  it('refuses a bad topic, pattern, value or option, and names it', async () => {
    await failure(publisher.publish('alerts.*', 1), 'INVALID_INPUT', '"alerts.*"', 'Only a subscription may have wildcards')
    await failure(publisher.publish('a..b', 1), 'INVALID_INPUT', '"a..b"')
    await failure(publisher.publish('a', { run () {} }), 'INVALID_INPUT', 'data.run')
    await failure(publisher.publish('a', Buffer.alloc(65 * 2 ** 20)), 'TOO_LARGE', '64 MiB')
    await failure(subscriber.subscribe('a.>.b', () => {}), 'INVALID_INPUT', 'the last may be >')
    await failure(subscriber.subscribe('a', () => {}, { bufer: 1 } as object), 'INVALID_CONFIG', 'Did you mean "buffer"?')
    await publisher.stop()
    await failure(publisher.publish('a', 1), 'STOPPED')
    await failure(publisher.subscribe('a', () => {}), 'STOPPED')
  })

  it('tells a slow listener what it missed, and holds up nobody else', async () => {
    const gate = Promise.withResolvers<void>()
    const [slow, quick] = [await Heard.on(subscriber, 'ticks', { buffer: 10, also: async () => gate.promise }), await Heard.on(subscriber, 'ticks')]

    for (const tick of range(1000)) { await publisher.publish('ticks', tick) }
    await quick.count(1000)
    gate.resolve()

    expect(await slow.count(1000)).to.deep.equal([0, ...range(1000).slice(-10)])
    expect(slow.missedCount).to.equal(989)
    expect(slow.missed[0]).to.deep.include({ pattern: 'ticks', reason: 'slow', from: quick.infos[0].from })
    expect(subscriber.stats().refusals).to.have.property('slow subscriber')
  })

  it('warns of a listener that throws, and goes on', async () => {
    const heard = await Heard.on(subscriber, 'news', { also: () => { throw new Error('no good') } })
    const warning = nextEvent(subscriber, 'warning', { code: 'HANDLER_FAILED' })

    await Promise.all([publisher.publish('news', 1), publisher.publish('news', 2)])

    expect(await heard.count(2)).to.deep.equal([1, 2])
    expect((await warning).message).to.include('no good')
  })

  it('passes on the trace and session of a handler that publishes', async () => {
    const heard = await Heard.on(subscriber, 'audit')
    await publisher.provide('work', async (_, { publish, traceId }) => publish('audit', 1).then(() => traceId))

    const traceId = await subscriber.call('work', null, { session: 's1' })

    await heard.count(1)
    expect(heard.infos[0]).to.include({ traceId, session: 's1' })
  })

  it('keeps up with a publisher that uses many first levels', async () => {
    const heard = await Heard.on(subscriber, 'user-99')
    for (const user of range(100)) { await publisher.publish(`user-${user}`, user) }
    const later = await Heard.on(subscriber, 'user-200')
    await publisher.publish('user-200', 200)

    expect([await heard.count(1), await later.count(1)]).to.deep.equal([[99], [200]])
  })

  it('goes on with the hub dead, for old pairs and new ones', async () => {
    const [newPublisher, newSubscriber] = [await network.agent('new-publisher'), await network.agent('new-subscriber')]
    const heard = await Heard.on(subscriber, 'news.*')
    await publisher.broadcast('news.a', 1)
    await network.hub.stop()

    await publisher.broadcast('news.a', 2)
    await newPublisher.broadcast('news.b', 3)
    const later = await Heard.on(newSubscriber, 'news.>')
    await publisher.publish('news.a', 4)

    expect([await heard.count(4), await later.count(1)]).to.deep.equal([[1, 2, 3, 4], [4]])
  })

  it('reaches a subscriber that listens nowhere from a publisher that does not either', async () => {
    const [hiddenPublisher, hiddenSubscriber] = [await network.agent('p', { listen: [] }), await network.agent('s', { listen: [] })]
    const heard = await Heard.on(hiddenSubscriber, 'news')

    for (const data of [1, randomBytes(200_000).toString('hex'), 3]) { expect((await hiddenPublisher.broadcast('news', data)).confirmed).to.deep.equal(['s']) }

    expect(heard.data).to.have.length(3)
    expect(hiddenPublisher.peers().find(({ name }) => name === 's')?.path).to.equal('relay')
  })
})
