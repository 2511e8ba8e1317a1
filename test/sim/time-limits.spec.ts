import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { HOUR, MINUTE, SECOND } from '../../protocols/limits.ts'
import { createSim } from '../../sim/index.ts'
import { collect, failure } from '../fixtures/outcomes.ts'
import type { Agent } from '../../node/index.ts'
import type { Sim } from '../../sim/index.ts'

describe('by default, to the second,', function () {
  this.timeout(120_000)
  let sim: Sim
  let caller: Agent

  beforeEach(async () => {
    sim = createSim({ patience: 4 * HOUR })
    await sim.hub()
    const provider = await sim.agent({ name: 'provider' })
    caller = await sim.agent({ name: 'caller' })
    await provider.provide('wait', async (ms, { signal }) => sleep(Number(ms), 'done', { signal }))
    await provider.provide('drip', async function * (ms, { signal }) {
      for (const item of [1, 2]) { yield await sleep(Number(ms), item, { signal }) }
    })
  })
  afterEach(async () => sim.stop())

  it('a call has 5 minutes', async () => {
    expect(await caller.call('wait', 5 * MINUTE - SECOND)).to.equal('done')
    await failure(caller.call('wait', 5 * MINUTE + SECOND), 'TIMEOUT')
  })

  it('a stream has 5 minutes for each item', async () => {
    expect(await collect(caller.stream('drip', 5 * MINUTE - SECOND))).to.deep.equal([1, 2])
    await failure(collect(caller.stream('drip', 5 * MINUTE + SECOND)), 'TIMEOUT')
  })

  it('an attempt at a task may be silent for an hour', async () => {
    const [quick, slow] = [await caller.submit('wait', HOUR - SECOND), await caller.submit('wait', HOUR + SECOND)]
    expect(await quick.result()).to.equal('done')
    await failure(slow.result(), 'TIMEOUT')
  })

  it('a session may be idle for 30 minutes', async () => {
    await caller.session('talk').set('topic', 'tea')
    await sim.advance(30 * MINUTE - SECOND)
    expect(await caller.session('talk').get('topic')).to.equal('tea')
    await sim.advance(30 * MINUTE + SECOND)
    expect(await caller.session('talk').get('topic')).to.equal(undefined)
  })
})
