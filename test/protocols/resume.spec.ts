import { randomBytes } from 'node:crypto'
import { expect } from 'aegir/chai'
import { MiB } from '../../protocols/limits.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import { Proxy } from '../fixtures/proxy.ts'
import type { Agent, ReachError } from '../../node/index.ts'

describe('a broken connection', () => {
  let network: TestNetwork
  let provider: Agent
  let caller: Agent
  let proxy: Proxy
  let runs: unknown[]
  let held: HeldHandler

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub({ dataDir: false })
    proxy = new Proxy(network)
    provider = await network.agent('provider', { dataDir: false })
    caller = await network.agent('caller', { dataDir: false }, proxy.platform)
    runs = []
    held = new HeldHandler()
    await provider.provide('held', held.handler)
    await provider.provide('echo', input => {
      runs.push(input)
      return input
    })
    await caller.call('echo')
    runs = []
  })
  afterEach(async () => network.stop())

  for (const [lost, direction] of [['request', 'out'], ['reply', 'back']] as const) {
    // eslint-disable-next-line no-loop-func -- the hooks set these before each test runs
    it(`runs a call once when its ${lost} is lost`, async () => {
      const swallowed = proxy.lose(direction)
      const results = Promise.all(range(3).map(async n => caller.call('echo', n)))
      await swallowed
      proxy.cut()
      expect(await results).to.deep.equal([0, 1, 2])
      expect(runs).to.deep.equal([0, 1, 2])
    })
  }

  it('runs a first call once, or says that it did not start, wherever the connection is cut', async () => {
    const outcomes: string[] = []
    for (let piece = 1, seen = Infinity; seen >= piece - 1; piece++) {
      const newcomer = await network.agent('newcomer', { dataDir: false }, proxy.platform)
      seen = 0
      runs = []
      proxy.cutWhen(() => ++seen === piece)
      const outcome = await newcomer.call('echo', 'done').catch((err: ReachError) => err.code)
      expect({ piece, outcome, runs }).to.deep.oneOf([{ piece, outcome: 'done', runs: ['done'] }, { piece, outcome: 'UNREACHABLE', runs: [] }])
      if (seen >= piece) { outcomes.push(String(outcome)) }
      proxy.passes = () => true
      await newcomer.stop()
    }
    // The last two pieces are the call and its reply.
    expect(outcomes.slice(-2)).to.deep.equal(['done', 'done'])
  })

  it('leaves a running handler undisturbed, even when the reconnection breaks too', async () => {
    const result = caller.call('held', 'kept')
    await held.started()
    for (const piece of [1, 4, 8]) {
      let seen = 0
      proxy.cut()
      proxy.cutWhen(() => ++seen === piece)
      await until(() => seen >= piece)
    }
    held.release()
    expect(await result).to.equal('kept')
    expect(held.runs.map(({ ctx }) => ctx.signal.aborted)).to.deep.equal([false])
  })

  it('delivers a large value whole when it is cut on the way there, or back', async () => {
    const value = randomBytes(2 * MiB)
    for (const cutAt of [MiB, 3 * MiB]) {
      let passed = 0
      proxy.cutWhen(({ length }) => (passed += length) > cutAt)
      expect(value.equals(await caller.call('echo', value) as Buffer)).to.equal(true)
      expect(passed).to.be.above(cutAt)
    }
    expect(runs).to.have.length(2)
  })

  it('resumes a stream with no item lost or repeated', async () => {
    await provider.provide('count', function * () {
      runs.push('count')
      yield * range(5000)
    })
    const items: unknown[] = []
    for await (const item of caller.stream('count')) {
      if ([1, 700, 2500, 4990].includes(items.push(item))) { proxy.cut() }
    }
    expect(items).to.deep.equal(range(5000))
    expect(runs).to.deep.equal(['count'])
  })

  it('delivers the last items and the end of a stream that finished unheard', async () => {
    await provider.provide('tail', async function * (input, ctx) {
      yield 'first'
      yield await held.handler(input, ctx)
    })
    const stream = caller.stream('tail', 'last')
    await stream.next()
    const swallowed = proxy.lose('back')
    held.release()
    await swallowed
    proxy.cut()
    expect(await collect(stream)).to.deep.equal(['last'])
  })

  it('carries a cancellation that was lost', async () => {
    const controller = new AbortController()
    const result = caller.call('held', null, { signal: controller.signal })
    await held.started()
    const swallowed = proxy.lose('out')
    controller.abort()
    await failure(result, 'CANCELLED')
    await swallowed
    proxy.cut()
    expect(await held.aborted()).to.include({ code: 'CANCELLED' })
  })

  it('replaces a connection that went silent without closing, and fails no call', async () => {
    const result = caller.call('held', 'kept')
    await held.started()
    proxy.stall()
    held.release()
    expect(await result).to.equal('kept')
    expect(held.runs).to.have.length(1)
  })
})
