import { expect } from 'aegir/chai'
import { z } from 'zod'
import { createAgent } from '../../node/index.ts'
import { TestNetwork } from '../fixtures/network.ts'

const api = {
  'weather.query': { input: z.object({ city: z.string(), days: z.number().default(1) }), output: z.object({ sky: z.string() }) }
}

type Api = typeof api & { 'text.shout': { input: string, output: string } }

// The compiler checks most of this: each @ts-expect-error fails the build if the types let the mistake through.
describe('types', () => {
  let network: TestNetwork

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
  })
  afterEach(async () => network.stop())

  it('types a handler from a Standard Schema or a JSON Schema', async () => {
    const agent = await network.agent('typed')
    await agent.provide('zod', { input: z.object({ n: z.number() }), output: z.string() }, ({ n }) => n.toFixed(1))
    await agent.provide('json', { input: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] } }, ({ n }) => n.toFixed(2))
    // @ts-expect-error the output must be a string
    await agent.provide('wrong', { output: z.string() }, () => 1)
    // @ts-expect-error n is a number
    await agent.provide('also.wrong', { input: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] } }, ({ n }) => n.trim())

    expect([await agent.call('zod', { n: 1 }), await agent.call('json', { n: 1 })]).to.deep.equal(['1.0', '1.00'])
  })

  it('types calls and handlers from a map that is declared once', async () => {
    const agent = await createAgent<Api>({ name: 'typed', invite: await network.hub.invite(), dataDir: false })
    network.onStop(async () => agent.stop())
    await agent.provide('text.shout', text => text.toUpperCase())
    await agent.provide('weather.query', api['weather.query'], async ({ city, days }, ctx) => ({ sky: await ctx.call('text.shout', city.repeat(days)) }))

    const { sky } = await agent.call('weather.query', { city: 'clear' })
    expect(sky.toLowerCase()).to.equal('clear')
    // @ts-expect-error the city is missing
    await expect(agent.call('weather.query', {})).to.be.rejectedWith('input.city')
    // @ts-expect-error the input is missing
    await expect(agent.call('weather.query')).to.be.rejectedWith('refused the input')
    // @ts-expect-error the map has no such capability
    await expect(agent.call('weather.qeury')).to.be.rejectedWith('nobody provides')
  })
})
