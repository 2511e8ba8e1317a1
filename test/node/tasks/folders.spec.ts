import { join } from 'node:path'
import { expect } from 'aegir/chai'
import Sqlite from 'libsql'
import { ReachError } from '../../../node/index.ts'
import { DAY } from '../../../protocols/limits.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { nextEvent } from '../../fixtures/next-event.ts'
import { failure, range, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import { types } from './store-suite.ts'
import type { Agent } from '../../../node/index.ts'

describe('tasks among providers that share no store', () => {
  let network: TestNetwork
  let shop: Agent

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    shop = await network.agent('shop')
  })
  afterEach(async () => network.stop())

  it('refuses a key that would hold in one of several stores, counting those that are away', async () => {
    const desks = [await network.agent('desk'), await network.agent('desk')]
    for (const desk of desks) {
      await desk.provide('open', () => desk.id)
      await desk.provide('loose', { keys: 'per-store' }, () => desk.id)
    }
    await failure(shop.submit('open', null, { key: 'k' }), 'INVALID_CONFIG', '2 stores', 'postgres://', "keys: 'per-store'")
    const ranOn = await Promise.all(range(6).map(async () => (await shop.submit('loose', null, { key: 'k' })).result()))
    expect(new Set(ranOn).size).to.equal(1)

    await desks[1].stop()
    const fresh = await network.agent('fresh')
    await failure(fresh.submit('open', null, { key: 'k' }), 'INVALID_CONFIG', desks[1].id, 'reach revoke')
    await network.hub.revoke(desks[1].id)
    expect(await (await fresh.submit('open', null, { key: 'k' })).result()).to.equal(desks[0].id)
  })

  it('hands unstarted tasks back on stop, in their order, and lets the running one end', async () => {
    const [first, held, log] = [await network.agent('first'), new HeldHandler(), [] as unknown[]]
    await first.provide('work', async (n, ctx) => { log.push(await held.handler(n, ctx)) })
    const tasks = await Promise.all(range(5).map(async n => shop.submit('work', n, { order: 'a' })))
    await until(() => tasks[4].state === 'delivered')
    await (await network.agent('second')).provide('work', n => { log.push(n) })
    const stopped = first.stop()
    await until(() => tasks[4].state === 'pending')
    held.release()
    await Promise.all([stopped, tasks[4].result()])

    expect(log).to.deep.equal(range(5))
    expect(held.runs).to.have.length(1)
  })

  it('keeps a task that may have started with its provider, until an operator moves it', async () => {
    const [first, held] = [await network.agent('first'), new HeldHandler()]
    await first.provide('charge', held.handler)
    await first.provide('read', { idempotent: true }, held.handler)
    const [charge, read] = [await shop.submit('charge'), await shop.submit('read')]
    await held.started(2)
    const left = nextEvent(first, 'warning', { code: 'STOPPED' })
    await first.stop({ grace: 0 })
    const second = await network.agent('second')
    await Promise.all(['charge', 'read'].map(async name => second.provide(name, () => 'second')))

    expect((await left).message).to.include('0 sent and 2 received')
    expect(await read.result()).to.equal('second')
    expect(charge.state).to.equal('delivered')
    await failure(shop.tasks.retry(charge.id), 'INVALID_INPUT', 'may have started')
    await shop.tasks.retry(charge.id, { move: true })
    expect(await charge.result()).to.equal('second')
  })

  it('makes a dead letter of a task whose provider is gone for good', async () => {
    const [desk, held] = [await network.agent('desk'), new HeldHandler()]
    await desk.provide('charge', held.handler)
    const task = await shop.submit('charge')
    await held.started()
    await network.hub.revoke('desk')

    await failure(task.result(), 'OUTCOME_UNKNOWN', `reach tasks retry ${task.id}`)
    expect(task.state).to.equal('dead')
  })

  it('gives the low tiers their tries, with no folder at either end', async () => {
    const [caller, desk] = await Promise.all(['caller', 'desk'].map(async name => network.agent(name, { dataDir: false }, { random: { ...network.platform.random, fraction: () => 0 } })))
    for (const reliability of ['durable', 'acknowledged', 'once', 'best-effort'] as const) {
      await desk.provide(reliability, { reliability }, (_, { attempt }) => {
        if (attempt === 1) { throw new ReachError('UNAVAILABLE', 'not yet') }
        return attempt
      })
    }

    expect(await (await caller.submit('acknowledged')).result()).to.equal(2)
    const once = await caller.submit('once')
    await failure(once.result(), 'UNAVAILABLE')
    expect(await types(once)).to.deep.equal(['pending', 'routed', 'delivered', 'processing', 'failed'])
    await failure(shop.submit('durable'), 'INVALID_CONFIG', '"desk" provides "durable" with dataDir: false')
    await failure(caller.submit('unknown'), 'INVALID_CONFIG', 'dataDir: false', 'store')
    await desk.stop()
    await failure((await (await network.agent('late')).submit('best-effort')).result(), 'NO_PROVIDER')
  })

  it('refuses tasks while the disk is full, loses none that it accepted, and goes on when there is room', async () => {
    const accepted = await shop.submit('later', 1)
    const [{ page_count: pages }] = await shop.sql<{ page_count: number }>('PRAGMA page_count')
    await shop.sql(`PRAGMA max_page_count = ${pages}`)
    await failure(shop.submit('later', 'x'.repeat(100_000)), 'OVERLOADED', 'is full', network.home)
    await shop.sql('PRAGMA max_page_count = 1000000')
    await (await network.agent('desk')).provide('later', input => input)

    expect(await accepted.result()).to.equal(1)
    expect(await shop.tasks.list()).to.have.length(1)
  })

  it('takes up a task that was running at a crash, even if the store could not be written at the restart', async () => {
    const [desk, held] = [await network.agent('desk'), new HeldHandler()]
    await desk.provide('work', held.handler)
    const task = await shop.submit('work')
    await until(() => task.state === 'processing')
    await desk.sql("CREATE TRIGGER broken BEFORE UPDATE ON reach_inbox BEGIN SELECT RAISE(ABORT, 'no room'); END")
    await desk.stop({ grace: 0 })
    const restarted = await network.agent('desk')
    await restarted.sql('DROP TRIGGER broken')
    await restarted.provide('work', (_, { attempt }) => attempt)

    expect(await task.result()).to.equal(2)
  })

  it('keeps a task on disk if any provider that it may go to is durable', async () => {
    for (const reliability of ['once', 'durable', 'best-effort'] as const) { await (await network.agent(reliability)).provide('work', { reliability }, () => {}) }
    const { id } = await shop.submit('work')
    await shop.stop()

    expect((await (await network.agent('shop')).task(id)).id).to.equal(id)
  })

  it('does not start on a task store of a newer format, and leaves it as it is', async () => {
    const dataDir = join(network.home, 'newer')
    const agent = await network.agent('newer', { dataDir })
    await agent.submit('later')
    await agent.sql('UPDATE reach_store SET version = 99')
    await agent.stop()

    await failure(network.agent('newer', { dataDir }), 'INVALID_CONFIG', 'newer release', 'format 99')
    expect(new Sqlite(join(dataDir, 'state.db')).prepare('SELECT version, (SELECT count(*) FROM reach_outbox) AS tasks FROM reach_store').all()).to.deep.equal([{ version: 99, tasks: 1 }])
  })

  it('prunes ended tasks and their keys after 3 days', async () => {
    const clock = new SteppedClock(network.platform.clock)
    const agent = await network.agent('both', {}, { clock })
    let runs = 0
    await agent.provide('count', () => ++runs)
    await (await agent.submit('count', null, { key: 'k' })).result()
    clock.step(3 * DAY - 60_000)
    expect(await (await agent.submit('count', null, { key: 'k' })).result()).to.equal(1)
    clock.step(120_000)

    await until(async () => (await agent.tasks.list()).length === 2)
    expect(await agent.sql('SELECT id FROM reach_inbox_pages')).to.have.length(1)
    expect(await (await agent.submit('count', null, { key: 'k' })).result()).to.equal(2)
  })

  it('names what is wrong with a submit', async () => {
    await failure(shop.submit('no spaces'), 'INVALID_INPUT', 'not a capability name')
    await failure(shop.submit('a', () => {}), 'INVALID_INPUT', 'input')
    await failure(shop.submit('a', 1, { keys: 'k' } as object), 'INVALID_CONFIG', 'Did you mean "key"?')
    await failure(network.agent('other', { store: 'mysql://x' }), 'INVALID_CONFIG', 'postgres://')
    await failure(network.agent('other', { store: 'postgres://localhost:1/secret@127.0.0.1/db' }), 'INVALID_CONFIG', 'percent-encoded')
    await shop.stop()
    await failure(shop.submit('a'), 'STOPPED')
  })
})
