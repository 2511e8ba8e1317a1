import { getEventListeners } from 'node:events'
import { expect } from 'aegir/chai'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { Agent } from '../../node/index.ts'

const LONG = 120_000

describe('deadlines and cancellation', () => {
  let network: TestNetwork
  let [caller, middle, inner]: Agent[] = []
  let [callerClock, innerClock]: SteppedClock[] = []
  let held: HeldHandler

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub({ dataDir: false })
    callerClock = new SteppedClock(network.platform.clock)
    innerClock = new SteppedClock(network.platform.clock)
    caller = await network.agent('caller', { dataDir: false }, { clock: callerClock })
    middle = await network.agent('middle', { dataDir: false })
    inner = await network.agent('inner', { dataDir: false }, { clock: innerClock })
    held = new HeldHandler()
    await inner.provide('held', held.handler)
    await middle.provide('relay', async (input, ctx) => ctx.call('held', input))
  })
  afterEach(async () => network.stop())

  it('cancels a handler\'s nested call with the caller\'s signal', async () => {
    const controller = new AbortController()
    const result = caller.call('relay', null, { signal: controller.signal })
    await held.started()
    controller.abort('no longer needed')
    expect(await failure(result, 'CANCELLED')).to.include({ cause: 'no longer needed' })
    expect(await held.aborted()).to.include({ code: 'CANCELLED' })
  })

  it('tells a nested call\'s handler that the first caller timed out', async () => {
    const result = caller.call('relay', null, { timeout: LONG })
    await held.started()
    callerClock.step(LONG)
    await failure(result, 'TIMEOUT', '"relay" on "middle"', `${LONG} ms`)
    expect(await held.aborted()).to.include({ code: 'TIMEOUT' })
  })

  it('hands the deadline down, so that the last provider enforces it by its own clock', async () => {
    const result = caller.call('relay', null, { timeout: LONG })
    await held.started()
    innerClock.step(LONG)
    expect(await held.aborted()).to.include({ code: 'TIMEOUT' })
    await failure(result, 'HANDLER_FAILED', 'passed its deadline')
  })

  it('sets no limit for a capability whose timeout is Infinity', async () => {
    await failure(inner.provide('endless', { timeout: NaN }, held.handler), 'INVALID_CONFIG', 'milliseconds')
    await inner.provide('endless', { timeout: Infinity }, held.handler)
    const results = Promise.all([caller.call('endless', 'called'), collect(caller.stream('endless', 'streamed'))])
    await held.started(2)
    for (const clock of [callerClock, innerClock]) { clock.step(10 * LONG) }
    held.release()
    expect(await results).to.deep.equal(['called', ['streamed']])
  })

  it('takes the capability\'s timeout, unless the caller gives one', async () => {
    await inner.provide('slow', { timeout: LONG }, held.handler)
    const [hasty, patient] = [caller.call('slow'), caller.call('slow', 'waited', { timeout: 2 * LONG })]
    await held.started(2)
    callerClock.step(LONG)
    await failure(hasty, 'TIMEOUT', `${LONG} ms`)
    held.release()
    expect(await patient).to.equal('waited')
  })

  it('takes a timeout of any size', async () => {
    held.release()
    const timeouts = [2 ** 31, 2 ** 32, Number.MAX_SAFE_INTEGER, Number.MAX_VALUE, Infinity]
    expect(await Promise.all(timeouts.map(async timeout => caller.call('relay', timeout, { timeout })))).to.deep.equal(timeouts)
  })

  it('sends nothing for a signal that has already aborted, and leaves no listener on a shared one', async () => {
    held.release()
    await failure(caller.call('held', 'never', { signal: AbortSignal.abort() }), 'CANCELLED')
    const { signal } = new AbortController()
    await Promise.all(range(20).map(async n => caller.call('held', n, { signal })))
    expect(held.runs.map(({ input }) => input)).to.deep.equal(range(20))
    expect(getEventListeners(signal, 'abort')).to.deep.equal([])
  })

  it('lets a notice outlive the cancelled call that sent it', async () => {
    const [outer, controller] = [new HeldHandler(), new AbortController()]
    await middle.provide('tell', async (input, ctx) => outer.handler(await ctx.notify('held', input), ctx))
    const result = caller.call('tell', null, { signal: controller.signal })
    await outer.started()
    controller.abort()
    await Promise.all([failure(result, 'CANCELLED'), outer.aborted()])
    await inner.provide('ping', () => 'pong')
    await middle.call('ping')
    expect(held.runs[0].ctx.signal.aborted).to.equal(false)
  })

  it('ends a generator, through a nested stream, when the reader leaves the loop', async () => {
    let ended = false
    await inner.provide('endless', function * () { try { for (;;) { yield 1 } } finally { ended = true } })
    await middle.provide('forward', (_, ctx) => ctx.stream('endless'))
    const stream = caller.stream('forward')
    expect(await stream.next()).to.deep.equal({ done: false, value: 1 })
    await stream.return?.()
    await until(() => ended)
  })

  it('fails a stream that stands still, however long it has run', async () => {
    await inner.provide('drip', { timeout: LONG }, async function * (input, ctx) { yield await held.handler(input, ctx) })
    const progress: unknown[] = []
    const items = collect(caller.stream('drip', null, { onProgress: value => progress.push(value) }))
    await held.started()
    for (const round of [1, 2, 3]) {
      callerClock.step(LONG / 2)
      held.runs[0].ctx.progress(round)
      await until(() => progress.includes(round))
    }
    callerClock.step(LONG)
    await failure(items, 'TIMEOUT', 'stood still')
  })

  it('does not blame a stream for its reader\'s pause, but lets go of one that nobody reads', async () => {
    await inner.provide('quick', { timeout: LONG / 2 }, function * () { yield * range(2000) })
    const [paused, abandoned] = [caller.stream('quick'), caller.stream('quick')]
    await Promise.all([paused.next(), abandoned.next()])
    await caller.call('quick')
    callerClock.step(LONG)
    expect(await collect(paused)).to.have.length(1999)
    callerClock.step(2 * LONG)
    await failure(collect(abandoned), 'TIMEOUT', 'was not read')
  })
})
