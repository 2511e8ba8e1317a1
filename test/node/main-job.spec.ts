import { expect } from 'aegir/chai'
import { z } from 'zod'
import { TestNetwork } from '../fixtures/network.ts'

describe('the main job', () => {
  let network: TestNetwork

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  it('calls a provider by capability, directly, and tells it who is calling', async () => {
    await network.startHub()
    const [weather, planner] = await Promise.all([network.agent('weather'), network.agent('planner')])
    await weather.provide('weather.query', { input: z.object({ city: z.string() }) }, async ({ city }, ctx) => ({ city, for: ctx.caller.name }))

    expect(await planner.call('weather.query', { city: 'Beijing' })).to.deep.equal({ city: 'Beijing', for: 'planner' })
    expect(planner.peers().map(({ id, path }) => ({ id, path }))).to.deep.equal([{ id: weather.id, path: 'direct' }])
  })
})
