import { expect } from 'aegir/chai'
import { ITEM_WINDOW } from '../../protocols/call/frames.ts'
import { KiB, MiB } from '../../protocols/limits.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import type { Agent } from '../../node/index.ts'

describe('flow control and bounds', () => {
  let network: TestNetwork
  let provider: Agent
  let caller: Agent

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub({ dataDir: false })
    provider = await network.agent('provider', { dataDir: false })
    caller = await network.agent('caller', { dataDir: false })
    await provider.provide('ping', () => 'pong')
  })
  afterEach(async () => network.stop())

  it('lets control and normal calls overtake bulk data', async () => {
    const order: unknown[] = []
    const send = async (priority: 'control' | 'normal' | 'bulk', input?: Buffer): Promise<number> => order.push(await caller.call('ping', input, { priority }).then(() => priority))
    await Promise.all([send('control'), send('normal'), send('bulk')])
    order.length = 0
    await Promise.all([send('bulk', Buffer.alloc(16 * MiB)), send('normal', Buffer.alloc(256 * KiB)), send('control')])
    expect(order).to.deep.equal(['control', 'normal', 'bulk'])
  })

  for (const [what, item, window] of [['small items', 0, ITEM_WINDOW], ['large items', Buffer.alloc(MiB), 4]] as const) {
    // eslint-disable-next-line no-loop-func -- the hooks set these before each test runs
    it(`runs a generator of ${what} only a window ahead of its reader, and holds up no other call`, async () => {
      let made = 0
      await provider.provide('items', function * () { for (; made < 3 * window;) { made++; yield item } })
      const stream = caller.stream('items')
      await stream.next()
      await until(() => made >= window)
      expect(await caller.call('ping')).to.equal('pong')
      expect(made).to.equal(window)
      expect(await collect(stream)).to.have.length(3 * window - 1)
    })
  }

  it('queues past a capability\'s concurrency in order, then refuses and counts', async () => {
    const held = new HeldHandler()
    await provider.provide('narrow', { concurrency: 2, queue: 2 }, held.handler)
    const admitted = Promise.all(range(4).map(async n => caller.call('narrow', n)))
    expect(await failure(caller.call('narrow', 4), 'OVERLOADED', 'queue is full')).to.include({ retryable: true })
    expect(held.runs).to.have.length(2)
    expect(provider.stats().refusals['capability queue']).to.be.at.least(1)
    held.release()
    expect(await admitted).to.deep.equal(range(4))
    expect(held.runs.map(({ input }) => input)).to.deep.equal(range(4))
  })

  it('never runs a call that was cancelled in the queue, and frees its place', async () => {
    const [held, controller] = [new HeldHandler(), new AbortController()]
    await provider.provide('narrow', { concurrency: 1, queue: 1 }, held.handler)
    const [running, queued] = [caller.call('narrow', 'running'), caller.call('narrow', 'cancelled', { signal: controller.signal })]
    await held.started()
    controller.abort()
    await failure(queued, 'CANCELLED')
    const next = caller.call('narrow', 'next')
    await caller.call('ping')
    held.release()
    await Promise.all([running, next])
    expect(held.runs.map(({ input }) => input)).to.deep.equal(['running', 'next'])
  })

  it('refuses and counts the call past 16,384 to one peer, and holds nothing once they are answered', async () => {
    const held = new HeldHandler()
    await provider.provide('held', held.handler)
    await caller.find('held')
    const open = Promise.all(range(16_384).map(async n => caller.call('held', n)))
    await failure(caller.call('held'), 'OVERLOADED', 'too many calls')
    expect(caller.stats().refusals['calls to one peer']).to.be.at.least(1)
    held.release()
    expect(await open).to.have.length(16_384)
    await until(() => provider.stats().runs === 0 && caller.stats().calls === 0)
  })

  it('drops and counts progress that the link cannot carry, but not the result', async () => {
    await provider.provide('chatty', (_, ctx) => {
      for (let n = 0; n < 100; n++) { ctx.progress(Buffer.alloc(64 * KiB)) }
      return 'done'
    })
    let heard = 0
    expect(await caller.call('chatty', null, { onProgress: () => { heard++ } })).to.equal('done')
    expect(heard).to.be.within(1, 99)
    expect(provider.stats().refusals.progress).to.equal(100 - heard)
  })

  it('will not gather more than one value\'s worth of a generator\'s items', async () => {
    await provider.provide('endless', function * () { for (;;) { yield Buffer.alloc(MiB) } })
    await failure(caller.call('endless'), 'TOO_LARGE', 'stream()')
  })

  it('holds 1,000 capabilities on a card, and no more', async () => {
    await Promise.all(range(999).map(async n => provider.provide(`tool.${n}`, () => n)))
    await failure(provider.provide('one.more', () => 0), 'TOO_LARGE', '1000 capabilities')
    expect(await caller.call('tool.998')).to.equal(998)
  })

  it('refuses a capability that would overfill the card, and keeps the rest', async () => {
    await provider.provide('wordy', { description: 'x'.repeat(3 * MiB) }, () => 1)
    await failure(provider.provide('wordier', { description: 'x'.repeat(MiB) }, () => 2), 'TOO_LARGE', '4 MiB')
    expect(await caller.call('wordy')).to.equal(1)
  })
})
