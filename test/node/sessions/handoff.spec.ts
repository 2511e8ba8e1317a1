import { expect } from 'aegir/chai'
import { z } from 'zod'
import { ReachError } from '../../../node/index.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { collect, failure } from '../../fixtures/outcomes.ts'
import type { Agent, Hop } from '../../../node/index.ts'

const names = (chain: Hop[] = []): string[] => chain.map(({ name, capability }) => `${name} ${capability}`)

describe('handoff', () => {
  let network: TestNetwork
  let [caller, front, middle, back]: Agent[] = []

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    ;[caller, front, middle, back] = await Promise.all(['caller', 'front', 'middle', 'back'].map(async name => network.agent(name)))
    await front.provide('ask', (input, { handoff }) => handoff('sort', input))
    await middle.provide('sort', async (input, { handoff }) => handoff('solve', input, { context: { notes: 'n'.repeat(100_000) } }))
  })

  afterEach(async () => network.stop())

  it('gives the first caller the last result, its progress and the chain, and the last agent the snapshot', async () => {
    await back.provide('solve', (input, { handedOff, progress, caller, session, metadata }) => {
      progress('half')
      return { input, before: names(handedOff?.chain), notes: (handedOff?.context as { notes: string }).notes.length, from: caller.name, session: session?.id, metadata }
    })
    const [chains, progress]: [Hop[][], unknown[]] = [[], []]

    const result = await caller.call('ask', 7, { session: 's', metadata: { a: 1 }, onHandoff: chain => chains.push(chain), onProgress: value => progress.push(value) })

    expect(result).to.deep.equal({ input: 7, before: ['front ask', 'middle sort'], notes: 100_000, from: 'middle', session: 's', metadata: { a: 1 } })
    expect(chains.map(names)).to.deep.equal([['front ask', 'middle sort'], ['front ask', 'middle sort', 'back solve']])
    expect(progress).to.deep.equal(['half'])
  })

  it('records in the session who handed off what, and with what outcome', async () => {
    await back.provide('solve', how => {
      if (how === 'badly') { throw new Error('no idea') }
      return how === 'in parts' ? (async function * () { yield * [1, 2] })() : 1
    })
    for (const [how, outcome] of [['well', 'ok'], ['in parts', 'ok'], ['badly', 'HANDLER_FAILED']]) {
      const session = caller.session()
      await Promise.allSettled([caller.call('ask', how, { session })])

      expect((await session.events()).map(({ by, type, value }) => [by.name, type, value])).to.deep.equal([
        ['middle', 'handoff', { from: 'sort', to: 'solve', outcome }],
        ['front', 'handoff', { from: 'ask', to: 'sort', outcome }]
      ])
    }
  })

  it('keeps the shape of the answer: a list stays one item, and items stay items', async () => {
    await back.provide('solve', (asItems) => asItems === true ? (async function * () { yield * [1, 2] })() : [1, 2])

    expect(await collect(caller.stream('ask', false))).to.deep.equal([[1, 2]])
    expect(await collect(caller.stream('ask', true))).to.deep.equal([1, 2])
    expect(await caller.call('ask', true)).to.deep.equal([1, 2])
    for (const [asItems, items] of [[true, [1, 2]], [false, []]] as const) {
      const task = await caller.submit('ask', asItems)
      expect(await task.result()).to.deep.equal([1, 2])
      expect((await collect(task.events())).flatMap(event => event.type === 'item' ? [event.value] : [])).to.deep.equal(items)
    }
  })

  it('goes on with a stream that has begun, and stops the last agent when the reader leaves', async () => {
    const left = Promise.withResolvers<void>()
    await back.provide('count', { output: z.number() }, async function * () {
      try { for (let n = 1; ; n++) { yield n } } finally { left.resolve() }
    })
    await back.provide('one', () => 1)
    await front.provide('story', { output: z.number() }, async function * (next, { handoff }) {
      yield 0
      yield * handoff('one')
      return handoff(String(next))
    })

    expect(await caller.call('story', 'one')).to.deep.equal([0, 1, 1])
    const read: unknown[] = []
    for await (const item of caller.stream('story', 'count')) { if (read.push(item) === 4) { break } }
    expect(read).to.deep.equal([0, 1, 1, 2])
    await left.promise
  })

  it('passes a task on as a task, shows the chain in its events, and cancels it at the far end', async () => {
    const held = new HeldHandler()
    await back.provide('solve', held.handler)
    const task = await caller.submit('ask', 7)
    for await (const event of task.events()) { if (event.type === 'handoff' && names(event.chain).join() === 'front ask,middle sort,back solve') { break } }
    await held.started()
    expect(held.runs[0].ctx.taskId).to.be.a('string')

    await task.cancel()

    expect((await held.aborted()).code).to.equal('CANCELLED')
    await failure(task.result(), 'CANCELLED')
    held.release()
  })

  it('gives the first caller the last error, with its code', async () => {
    await back.provide('solve', () => { throw new ReachError('INVALID_INPUT', 'no such order.', { details: { order: 7 } }) })

    const error = await failure(caller.call('ask'), 'INVALID_INPUT', '"middle" handed the call off to "solve": no such order.')

    expect(error.details.order).to.equal(7)
    expect(names(error.details.chain as Hop[])).to.deep.equal(['front ask', 'middle sort'])
  })

  it('may pass a capability to another of its providers, but to none twice', async () => {
    await back.provide('solve', (_, { handoff }) => handoff('solve'))
    const senior = await front.provide('solve', { weight: 0.001 }, (_, { handedOff }) => names(handedOff?.chain))

    expect(await caller.call('solve', null, { to: 'back' })).to.deep.equal(['back solve'])
    await senior.withdraw()
    await failure(caller.call('solve', null, { to: 'back' }), 'HANDLER_FAILED', 'a loop of handoffs was cut')
  })

  it('never reaches what the handing agent may not call', async () => {
    const vault = await network.agent('vault', { invite: await network.hub.invite({ tenant: 'bank' }) })
    const banker = await network.agent('banker', { invite: await network.hub.invite({ tenant: 'bank' }) })
    const lobby = await network.agent('lobby', { allowedTenants: ['bank'] })
    let opened = 0
    await vault.provide('open', () => ++opened)
    await lobby.provide('enter', (_, { handoff }) => handoff('open', null, { tenant: 'bank' }))
    expect(await banker.call('open')).to.equal(1)

    const error = await banker.call('enter', null, { tenant: 'default' }).catch((err: ReachError) => err)

    expect((error as ReachError).code).to.be.oneOf(['DENIED', 'NO_PROVIDER'])
    expect(opened).to.equal(1)
  })
})
