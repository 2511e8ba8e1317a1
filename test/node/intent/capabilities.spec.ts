import { expect } from 'aegir/chai'
import { z } from 'zod'
import { TestNetwork } from '../../fixtures/network.ts'
import type { Agent } from '../../../node/index.ts'

describe('agent.capabilities()', () => {
  const network = new TestNetwork()
  let provider: Agent, caller: Agent

  before(async () => {
    await network.startHub()
    ;[provider, caller] = await Promise.all([network.agent('provider'), network.agent('caller')])
    await provider.provide('weather.query', { description: 'Weather for a city', input: z.object({ city: z.string() }), version: '1.9.0' }, () => 1)
  })
  after(async () => network.stop())

  it('lists schemas, also for an agent that has matched intents without them', async () => {
    await caller.match('weather')
    const [listed, ...rest] = await caller.capabilities()
    expect(listed).to.deep.include({ name: 'weather.query', description: 'Weather for a city', version: '1.9.0' })
    expect(listed.input).to.deep.include({ required: ['city'] })
    expect(rest).to.deep.equal([])
  })

  it('tells of a change, and lets the highest version speak for all', async () => {
    await caller.capabilities()
    const changed = new Promise(resolve => caller.on('catalog', resolve))
    await (await network.agent('newer')).provide('weather.query', { description: 'Weather for a city', input: z.object({ place: z.string() }), version: '1.10.0' }, () => 2)
    await changed
    expect((await caller.capabilities()).map(({ input }) => input?.required)).to.deep.equal([['place']])
  })

  it('leaves out a tenant that is closed to the agent', async () => {
    const outsider = await network.agent('outsider', { invite: await network.hub.invite({ tenant: 'other' }) })
    expect(await outsider.capabilities({ tenant: 'default' })).to.deep.equal([])
  })
})
