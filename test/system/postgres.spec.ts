import { ListTasksRequest } from '@a2a-js/sdk'
import { expect } from 'aegir/chai'
import pg from 'pg'
import { a2aClient, a2aMessage } from '../fixtures/a2a-client.ts'
import { testGateway } from '../fixtures/gateway.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { failure, range, until } from '../fixtures/outcomes.ts'
import { TestPostgres } from '../fixtures/postgres.ts'
import { storeSuite } from '../node/tasks/store-suite.ts'
import type { Agent, Transaction } from '../../node/index.ts'
import type { ListTasksResponse } from '@a2a-js/sdk'

const ticket = (attempt: number) => (tx: Transaction): void => { tx.run('INSERT INTO tickets VALUES ($1)', [attempt]) }

describe('tasks on PostgreSQL', () => {
  let postgres: TestPostgres

  before(async () => { postgres = await TestPostgres.create() })
  after(() => { postgres.destroy() })

  describe('as on SQLite', () => { storeSuite(() => postgres.url) })

  describe('among replicas', () => {
    let network: TestNetwork
    let shop: Agent
    let desks: Agent[]

    const replica = async (name: string): Promise<Agent> => network.agent(name, { store: postgres.url, dataDir: false })

    beforeEach(async () => {
      network = new TestNetwork()
      await network.startHub()
      shop = await network.agent('shop')
      desks = await Promise.all([replica('desk'), replica('desk')])
    })
    afterEach(async () => network.stop())

    it('gives an A2A client the same tasks at either of two gateways', async () => {
      let runs = 0
      await shop.provide('count', () => ++runs)
      const clients = await Promise.all(desks.map(async agent => a2aClient(await testGateway(network, { agent }))))
      for (const messageId of ['a', 'b']) { await Promise.all(clients.map(async client => client.sendMessage(a2aMessage('count', [{ text: 'go' }], { messageId })))) }
      const list = async (pageToken = ''): Promise<ListTasksResponse> => clients[1].listTasks(ListTasksRequest.fromJSON({ status: 'TASK_STATE_COMPLETED', pageSize: 1, pageToken }))
      const first = await list()
      const pages = [first, await list(first.nextPageToken)]
      expect([runs, first.totalSize, ...pages.map(({ tasks }) => tasks[0].history[0].messageId)]).to.deep.equal([2, 2, 'b', 'a'])
    })

    it('duplicate-ticket: two replicas get one key at once, and a stalled one\'s late answer cannot win', async () => {
      const [held, next, other] = [new HeldHandler(), new HeldHandler(), await network.agent('other')]
      await desks[0].sql('CREATE TABLE tickets (attempt INTEGER)')
      await Promise.all(desks.map(async desk => desk.provide('open', async (_, ctx) => {
        await ctx.transaction(ticket(ctx.attempt))
        await (ctx.attempt === 1 ? held : next).handler(desk, ctx)
        return ctx.attempt
      })))
      const tasks = await Promise.all([shop, other].map(async (sender, index) => sender.submit('open', 'printer', { key: 'k', to: desks[index].id })))
      await held.started()
      await until(() => tasks.every(({ state }) => state === 'delivered' || state === 'processing'))
      expect(held.runs).to.have.length(1)

      const stalled = held.runs[0].input as Agent
      await stalled.withdraw('open')
      // The lease ends, as it does for a replica that has stalled for 30 s.
      const client = new pg.Client(postgres.url)
      await client.connect()
      const { rows } = await client.query<{ name: string }>("SELECT schemaname AS name FROM pg_tables WHERE tablename = 'reach_inbox'")
      await until(async () => {
        for (const { name } of rows) { await client.query(`UPDATE "${name}".reach_inbox SET due = 0 WHERE queue = 'running' AND position($1::bytea IN record) > 0`, [Buffer.from(stalled.id)]) }
        return next.runs.length === 1
      })
      await client.end()
      held.release()
      await stalled.stop()
      next.release()

      expect(await Promise.all(tasks.map(async task => task.result()))).to.deep.equal([2, 2])
      await Promise.all(desks.map(async desk => desk.stop()))
      expect(await (await replica('desk')).sql('SELECT attempt FROM tickets')).to.deep.equal([{ attempt: 2 }])
    })

    it('lets another replica resume a workflow, on the branch that it took', async () => {
      const held = new HeldHandler()
      let tries = 0
      await Promise.all([shop.provide('hold', held.handler), shop.provide('broken', () => { throw new Error(`try ${++tries}`) })])
      const definition = { steps: { pay: { capability: 'broken', fallback: { capability: 'hold', input: 'error.code' } } } }
      await (await desks[0].workflow(definition)).run(null, { id: 'r' })
      await held.started()
      await desks[0].stop()
      held.release()

      const run = await (await desks[1].workflow(definition)).run(null, { id: 'r' })

      expect(await run.result()).to.deep.equal({ pay: 'HANDLER_FAILED' })
      expect([tries, held.runs.length]).to.deep.equal([1, 1])
    })

    it('keeps an order across replicas, and spreads the work', async () => {
      const log = range(4).map(() => [] as number[])
      await Promise.all(desks.map(async desk => desk.provide('step', { concurrency: 1 }, async n => {
        await new Promise(resolve => setTimeout(resolve, 2))
        log[Number(n) % 4].push(Number(n))
        return desk.id
      })))
      const ranOn = await Promise.all(range(200).map(async n => (await shop.submit('step', n, { order: String(n % 4) })).result()))

      expect(log).to.deep.equal(range(4).map(line => range(50).map(n => 4 * n + line)))
      expect(new Set(ranOn).size).to.equal(2)
    })

    it('runs a task only on a replica that its sender would have chosen', async () => {
      const held = new HeldHandler()
      await desks[0].provide('store', { attributes: { region: 'eu' }, concurrency: 1 }, held.handler)
      await desks[1].provide('store', { attributes: { region: 'us' } }, () => 'us')
      const tasks = await Promise.all(range(3).map(async () => shop.submit('store', 'eu', { where: { region: 'eu' } })))
      await until(() => tasks[2].state === 'delivered')
      await (await shop.submit('store', null, { where: { region: 'us' } })).result()
      held.release()

      expect(await Promise.all(tasks.map(async task => task.result()))).to.deep.equal(['eu', 'eu', 'eu'])
    })

    it('lets another replica open, send and finish the task of a sender that is gone', async () => {
      const [first, second] = await Promise.all([replica('front'), replica('front')])
      const { id } = await first.submit('later', 7)
      const opened = await second.task(id)
      await first.stop()
      await desks[0].provide('later', input => input)

      expect(await opened.result()).to.equal(7)
    })

    it('fails a task whose SQL runs out of time, or holds a value that cannot be sent', async () => {
      const [desk] = desks
      await desk.provide('slow', async (_, ctx) => ctx.transaction(tx => { ['SET LOCAL statement_timeout = 50', 'SELECT pg_sleep(5)'].forEach(sql => { tx.run(sql) }) }))
      await desk.provide('unsendable', async (_, ctx) => ctx.transaction(tx => { tx.run('SELECT $1::json', [{ big: 1n }]) }))

      for (const name of ['slow', 'unsendable']) { await failure((await shop.submit(name)).result(), 'HANDLER_FAILED', 'rolled back') }
    })

    it('rides out a crash of the server, and runs no finished handler again', async () => {
      const held = new HeldHandler()
      await desks[0].provide('long', held.handler)
      const task = await shop.submit('long', 1)
      await held.started()
      const warned = nextEvent(desks[0], 'warning', { code: 'UNAVAILABLE' })
      postgres.crash()
      held.release()
      const { message } = await warned
      const refused = await failure(replica('late'), 'UNAVAILABLE', 'cannot open its store', 'ECONNREFUSED')
      postgres.start()

      expect(await task.result()).to.equal(1)
      expect(held.runs).to.have.length(1)
      expect(message + refused.message).to.not.include('hunter2')
    })
  })
})
