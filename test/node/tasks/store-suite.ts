import { expect } from 'aegir/chai'
import { z } from 'zod'
import { ReachError } from '../../../node/index.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { nextEvent } from '../../fixtures/next-event.ts'
import { collect, failure, range, until } from '../../fixtures/outcomes.ts'
import type { Agent, Task } from '../../../node/index.ts'

export const types = async (task: Task): Promise<string[]> => (await collect(task.events())).map(({ type }) => type)

/** What tasks promise on either database. `store` gives a PostgreSQL URL, or nothing for SQLite. */
export function storeSuite (store: () => string | undefined): void {
  let network: TestNetwork
  let shop: Agent
  let desk: Agent
  let table: string

  // Retries do not wait, and the waits themselves are the simulator's to check.
  const start = async (name: string): Promise<Agent> => network.agent(name, { store: store() }, { random: { ...network.platform.random, fraction: () => 0 } })
  const insert = (): string => `INSERT INTO ${table} VALUES (${store() === undefined ? '?' : '$1'})`
  const rows = async (): Promise<number[]> => (await desk.sql<{ n: number }>(`SELECT n FROM ${table} ORDER BY n`)).map(({ n }) => n)
  const outcome = async (...submit: Parameters<Agent['submit']>): Promise<unknown> => (await shop.submit(...submit)).result()

  beforeEach(async () => {
    network = new TestNetwork()
    table = `effects_${(await network.startHub()).network}`
    ;[shop, desk] = await Promise.all([start('shop'), start('desk')])
    await desk.sql(`CREATE TABLE ${table} (n INTEGER PRIMARY KEY)`)
  })
  afterEach(async () => network.stop())

  it('runs a task with the handler, caller and context of a call', async () => {
    await desk.provide('open', { input: z.object({ n: z.number() }) }, ({ n }, { caller, session, metadata, key, attempt, taskId }) => ({ n, by: caller.name, session: session?.id, metadata, key, attempt, taskId }))
    const task = await shop.submit('open', { n: 1 }, { session: 's', metadata: { a: 1 }, key: 'k' })

    expect(await task.result()).to.deep.equal({ n: 1, by: 'shop', session: 's', metadata: { a: 1 }, key: 'k', attempt: 1, taskId: task.id })
    expect(task.state).to.equal('succeeded')
    expect(await types(task)).to.deep.equal(['pending', 'routed', 'delivered', 'processing', 'succeeded'])
    await failure(outcome('open', { n: 'one' }), 'INVALID_INPUT', 'input.n')
  })

  it('carries large and unusual values', async () => {
    await desk.provide('echo', input => input)
    const value = { text: 'é'.repeat(2_000_000), at: new Date(5), big: 2n ** 70n, bytes: Buffer.of(1, 2) }
    expect(await outcome('echo', value)).to.deep.equal(value)
    expect(await outcome('echo')).to.equal(undefined)
  })

  it('follows progress and items while it runs, and replays them afterwards', async () => {
    const held = new HeldHandler()
    await desk.provide('write', async function * (_, ctx) {
      ctx.progress('begun')
      await held.handler(null, ctx)
      for (const n of range(2000)) { yield n }
    })
    const task = await shop.submit('write')
    for await (const event of task.events()) { if (event.type === 'progress' && event.value === 'begun') { held.release() } }

    expect(await task.result()).to.deep.equal(range(2000))
    const replayed = await collect((await shop.task(task.id)).events({ from: 5 }))
    expect(replayed.map(event => 'value' in event && event.value)).to.deep.equal([...range(2000), undefined])
    expect(replayed.map(({ index }) => index)).to.deep.equal(range(2001).map(n => n + 5))
  })

  it('waits for a provider that is not known yet, across a restart of its sender', async () => {
    const { id } = await shop.submit('later', 7)
    expect((await shop.tasks.show(id))?.waiting).to.equal('a provider')
    await shop.stop()
    shop = await start('shop')
    await desk.provide('later', input => input)

    expect(await (await shop.task(id)).result()).to.equal(7)
    await failure(shop.task('d0'), 'INVALID_INPUT', 'no task')
  })

  it('gives the first result for a key, to any sender and after a restart, and refuses other input', async () => {
    let runs = 0
    await desk.provide('open', async () => ++runs)
    const other = await start('other')
    const first = await Promise.all(range(10).map(async n => (await (n % 2 === 0 ? shop : other).submit('open', { a: 1, b: 2 }, { key: 'k' })).result()))
    await desk.stop()
    desk = await start('desk')
    await desk.provide('open', async () => ++runs)
    await desk.provide('close', () => 'closed')

    expect([...first, await outcome('open', { b: 2, a: 1 }, { key: 'k' })]).to.deep.equal(Array(11).fill(1))
    await failure(outcome('open', { a: 2 }, { key: 'k' }), 'INVALID_INPUT', 'different input')
    expect(await outcome('close', null, { key: 'k' })).to.equal('closed')
    expect(runs).to.equal(1)
  })

  it('gives a generator\'s items for a repeated key', async () => {
    await desk.provide('list', function * () { yield * range(500) })
    expect([await outcome('list', null, { key: 'k' }), await outcome('list', null, { key: 'k' })]).to.deep.equal([range(500), range(500)])
  })

  it('passes a key on when its task is cancelled', async () => {
    const held = new HeldHandler()
    await desk.provide('open', held.handler)
    const [first, second] = [await shop.submit('open', 1, { key: 'k' }), await shop.submit('open', 1, { key: 'k' })]
    await until(() => first.state === 'processing' && second.state === 'delivered')
    await first.cancel()

    await failure(first.result(), 'CANCELLED')
    expect((await held.aborted()).code).to.equal('CANCELLED')
    held.release()
    expect(await second.result()).to.equal(1)
  })

  it('runs a failed task that has a key again on retry, from either end', async () => {
    await desk.provide('open', (_, { attempt }) => {
      if (attempt < 3) { throw new Error('not yet') }
      return attempt
    })
    const task = await shop.submit('open', 1, { key: 'k' })
    await failure(task.result(), 'HANDLER_FAILED')
    await shop.tasks.retry(task.id)
    await failure(task.result(), 'HANDLER_FAILED')
    await desk.tasks.retry(task.id)

    await until(() => task.state === 'succeeded')
    expect(await outcome('open', 1, { key: 'k' })).to.equal(3)
  })

  it('lists tasks newest first, a page at a time, whether or not they have a ref', async () => {
    const ids: string[] = []
    for (const n of range(8)) {
      const began = Date.now()
      await until(() => Date.now() > began + 2)
      ids.unshift((await shop.submit('listed', n, n % 3 === 0 ? {} : { ref: `r${n}` })).id)
    }

    const page = async (before?: string): Promise<string[]> => (await shop.tasks.list({ capability: 'listed', limit: 3, before })).map(({ id }) => id)
    expect([await page(), await page(ids[2]), await page(ids[4])]).to.deep.equal([ids.slice(0, 3), ids.slice(3, 6), ids.slice(5)])
  })

  it('opens the first task for a repeated ref', async () => {
    const [first, second] = await Promise.all([shop.submit('later', 1, { ref: 'r' }), shop.submit('later', 1, { ref: 'r' })])
    expect(second.id).to.equal(first.id)
    expect(await shop.tasks.list()).to.have.length(1)
  })

  it('commits a transaction with the result alone, for tasks and calls', async () => {
    await desk.provide('write', async (n, ctx) => {
      const seen = await ctx.transaction(async tx => {
        tx.run(insert(), [n])
        return (await tx.query(`SELECT n FROM ${table}`)).length
      })
      if (n === 2 && ctx.attempt < 3) { throw new ReachError('UNAVAILABLE', 'not yet') }
      if (n === 3) { throw new Error('no') }
      return seen
    })

    expect([await outcome('write', 1), await outcome('write', 2), await shop.call('write', 4)]).to.deep.equal([0, 1, 2])
    await failure(outcome('write', 3), 'HANDLER_FAILED', 'no')
    await failure(shop.call('write', 3), 'HANDLER_FAILED', 'no')
    await failure(shop.call('write', 1), 'HANDLER_FAILED', 'rolled back')
    const [clash, beside] = [outcome('write', 1), outcome('write', 5)]
    await Promise.all([failure(clash, 'HANDLER_FAILED', 'rolled back'), beside])
    expect(await rows()).to.deep.equal([1, 2, 4, 5])
  })

  it('lets a transaction neither write at once nor commit by itself', async () => {
    await desk.provide('query', async (_, ctx) => ctx.transaction(async tx => tx.query(`INSERT INTO ${table} VALUES (1) RETURNING n`)))
    await desk.provide('commit', async (sql, ctx) => ctx.transaction(tx => { tx.run(String(sql)) }))
    await failure(outcome('query'), 'HANDLER_FAILED', 'only')
    for (const sql of ['COMMIT', '-- done\nCOMMIT', `INSERT INTO ${table} VALUES (1); COMMIT`]) { await failure(outcome('commit', sql), 'HANDLER_FAILED', 'may not begin or end') }
    expect(await rows()).to.deep.equal([])
  })

  it('refuses SQL whose values do not match its parameters, or of which only a part would run', async () => {
    await desk.sql(`${insert()}; -- one statement? ; yes`, [1])
    await desk.sql(`${insert().slice(0, -1)} + length('?; COMMIT'))`, [1])
    await failure(desk.sql(`${insert()} RETURNING n`), 'INVALID_INPUT')
    await failure(desk.sql(insert(), [2, 3]), 'INVALID_INPUT')
    await failure(desk.sql(`${insert()}; DELETE FROM ${table}`, [4]), 'INVALID_INPUT')
    expect(await rows()).to.deep.equal([1, 10])
  })

  it('holds no lock while a transaction awaits', async () => {
    const held = new HeldHandler()
    await desk.provide('slow', async (n, ctx) => ctx.transaction(async tx => {
      tx.run(insert(), [n])
      if (n === 1) { await held.handler(n, ctx) }
    }))
    const slow = outcome('slow', 1)
    await held.started()
    await outcome('slow', 2)
    expect(await rows()).to.deep.equal([2])
    held.release()
    await slow
    expect(await rows()).to.deep.equal([1, 2])
  })

  it('runs the tasks of one order key in turn, across capabilities and past a dead letter, and others alongside', async () => {
    const [held, log] = [new HeldHandler(), [] as unknown[]]
    const handler = async (n: unknown): Promise<void> => {
      if (n === 7) { throw new ReachError('UNAVAILABLE', 'never') }
      await new Promise(resolve => setImmediate(resolve))
      log.push(n)
    }
    await Promise.all([desk.provide('hold', held.handler), desk.provide('even', handler), (await start('other')).provide('odd', handler)])
    const tasks = await Promise.all([shop.submit('hold', null, { order: 'a' }), ...range(20).map(async n => shop.submit(n % 5 < 3 ? 'even' : 'odd', n, { order: 'a' }))])
    await outcome('even', 'other', { order: 'b' })
    expect((await shop.tasks.show(tasks[20].id))?.waiting).to.include('ahead of it')
    held.release()
    await tasks[20].result()

    expect(log).to.deep.equal(['other', ...range(20).filter(n => n !== 7)])
  })

  it('makes a dead letter after five tries, tells both ends and the callback, and runs it again on retry', async () => {
    let isBroken = true
    const told = new HeldHandler()
    await shop.provide('told', told.handler)
    await desk.provide('flaky', (_, { attempt }) => {
      if (isBroken) { throw Object.assign(new Error('the printer is on fire'), { retryable: true }) }
      return attempt
    })
    const alerts = Promise.all([nextEvent(shop, 'task:alert'), nextEvent(desk, 'task:alert')])
    const task = await shop.submit('flaky', null, { callback: { capability: 'told', anchor: { turn: 3 } } })

    await failure(task.result(), 'HANDLER_FAILED', 'on fire')
    expect((await alerts).map(({ id, state }) => [id, state])).to.deep.equal([[task.id, 'dead'], [task.id, 'dead']])
    expect((await desk.tasks.list({ state: 'dead' })).map(({ id, peer }) => [id, peer])).to.deep.equal([[task.id, 'shop']])
    await told.started()
    isBroken = false
    await shop.tasks.retry(task.id)
    expect(await task.result()).to.equal(6)
    await told.started(2)
    expect(told.runs[0].input).to.deep.nested.include({ task: task.id, anchor: { turn: 3 }, state: 'dead', 'error.code': 'HANDLER_FAILED' })
    expect(told.runs[1].input).to.deep.equal({ task: task.id, capability: 'flaky', anchor: { turn: 3 }, state: 'succeeded', value: 6 })
    await failure(shop.tasks.retry(task.id), 'INVALID_INPUT', 'has succeeded')
  })

  it('tells the sender when the provider\'s operator retries a dead letter', async () => {
    await desk.provide('flaky', (_, { attempt }) => { if (attempt <= 5) { throw new ReachError('UNAVAILABLE', 'not yet') } })
    const task = await shop.submit('flaky')
    await failure(task.result(), 'UNAVAILABLE')
    await desk.tasks.retry(task.id)
    await until(() => task.state === 'succeeded')
  })

  it('tries a critical task past five failures, with an alert', async () => {
    await desk.provide('vital', { reliability: 'critical' }, (_, { attempt }) => {
      if (attempt < 8) { throw new Error('not even retryable') }
      return attempt
    })
    const alert = nextEvent(desk, 'task:alert')
    expect(await outcome('vital')).to.equal(8)
    await alert
  })

  it('keeps to the capability\'s concurrency with a backlog past its queue', async () => {
    let [running, most] = [0, 0]
    await desk.provide('narrow', { concurrency: 2, queue: 0 }, async n => {
      most = Math.max(most, ++running)
      await new Promise(resolve => setImmediate(resolve))
      running--
      return n
    })
    expect(await Promise.all(range(100).map(async n => outcome('narrow', n)))).to.deep.equal(range(100))
    expect(most).to.equal(2)
  })

  it('runs again, after a restart, what a stop cut short', async () => {
    const held = new HeldHandler()
    await desk.provide('long', held.handler)
    const task = await shop.submit('long')
    await held.started()
    await desk.stop({ grace: 0 })
    desk = await start('desk')
    expect((await desk.tasks.show(task.id))?.waiting).to.equal('the capability to be provided')
    await desk.provide('long', (_, { attempt }) => attempt)

    expect(await task.result()).to.equal(2)
  })
}
