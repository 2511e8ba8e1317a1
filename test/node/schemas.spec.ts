import { expect } from 'aegir/chai'
import { z } from 'zod'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range } from '../fixtures/outcomes.ts'
import type { Agent, Schema } from '../../node/index.ts'

const trip = z.object({ stops: z.array(z.strictObject({ city: z.string() })) })
const tripAsJson = (target: 'draft-7' | 'draft-2020-12'): Record<string, unknown> => JSON.parse(JSON.stringify(z.toJSONSchema(trip, { target })))

const DIALECTS: Record<string, Schema> = {
  zod: trip,
  'draft-2020-12': tripAsJson('draft-2020-12'),
  'draft-2019-09': { ...tripAsJson('draft-7'), $schema: 'https://json-schema.org/draft/2019-09/schema' },
  'draft-07': tripAsJson('draft-7'),
  'draft-07-https': { ...tripAsJson('draft-7'), $schema: 'https://json-schema.org/draft-07/schema' }
}

describe('schemas', () => {
  let network: TestNetwork
  let provider: Agent
  let caller: Agent

  before(async () => {
    network = new TestNetwork()
    await network.startHub()
    provider = await network.agent('provider')
    caller = await network.agent('caller')
  })
  after(async () => network.stop())

  for (const [dialect, schema] of Object.entries(DIALECTS)) {
    // eslint-disable-next-line no-loop-func -- the hooks set these before each test runs
    it(`checks input and output, names the field, and publishes JSON Schema (${dialect})`, async () => {
      let runs = 0
      await provider.provide(`${dialect}.in`, { input: schema }, () => ++runs)
      await provider.provide(`${dialect}.out`, { output: schema }, input => input as never)
      const [good, bad] = [{ stops: [{ city: 'Oslo' }] }, { stops: [{ city: 'Oslo' }, { city: 5 }] }]
      const { details } = await failure(caller.call(`${dialect}.in`, bad), 'INVALID_INPUT', 'input.stops[1].city', 'string')
      expect(details).to.have.nested.property('issues[0].field', 'input.stops[1].city')
      await failure(caller.call(`${dialect}.in`, {}), 'INVALID_INPUT', 'input.stops')
      await failure(caller.notify(`${dialect}.in`, { stops: [{ city: 'Oslo', twon: 1 }] }), 'INVALID_INPUT', 'twon')
      await failure(caller.call(`${dialect}.out`, bad), 'INVALID_OUTPUT', 'ran', 'output.stops[1].city')
      expect([await caller.call(`${dialect}.in`, good), await caller.call(`${dialect}.out`, good)]).to.deep.equal([1, good])
      expect(await caller.find(`${dialect}.in`)).to.have.nested.property('[0].input.properties.stops.items.properties.city.type', 'string')
    })
  }

  it('hands on what a schema makes of a value, and waits for one that is asynchronous', async () => {
    const input = z.object({ at: z.date(), days: z.number().default(3) }).refine(async ({ days }) => days < 10, 'too far ahead')
    await provider.provide('forecast', { input, output: z.object({ days: z.number() }) }, ({ days }) => ({ days, secret: 'internal' }))
    expect(await caller.call('forecast', { at: new Date() })).to.deep.equal({ days: 3 })
    await failure(caller.call('forecast', { at: new Date(), days: 10 }), 'INVALID_INPUT', 'too far ahead')
  })

  it('checks each item of a generator', async () => {
    await provider.provide('numbers', { output: z.number() }, function * () { yield * [1, 'two' as never, 3] })
    const items: unknown[] = []
    await failure(collect(caller.stream('numbers'), items), 'INVALID_OUTPUT', 'number')
    expect(items).to.deep.equal([1])
  })

  it('keeps the error short when everything is wrong, and survives a schema that throws', async () => {
    await provider.provide('strings', { input: z.array(z.string()) }, () => {})
    await provider.provide('brittle', { input: z.string().transform(text => JSON.parse(text)) }, () => {})
    expect((await failure(caller.call('strings', range(1000)), 'INVALID_INPUT', 'and 995 more')).message).to.have.length.below(1000)
    await failure(caller.call('brittle', '{'), 'HANDLER_FAILED', 'input schema')
  })

  it('takes a JSON Schema that zod made as part of another', async () => {
    await provider.provide('trips', { input: { type: 'array', items: z.toJSONSchema(trip) } }, () => {})
    await failure(caller.call('trips', [{}]), 'INVALID_INPUT', 'input[0].stops')
  })

  it('refuses what is no schema, rather than check nothing', async () => {
    await failure(provider.provide('bad', { input: { city: z.string() } }, () => {}), 'INVALID_CONFIG', 'z.object')
    await failure(provider.provide('bad', { input: { city: 'string', days: 'number' } }, () => {}), 'INVALID_CONFIG', '"city"', 'properties')
    await failure(provider.provide('bad', { input: { type: 'strnig' } }, () => {}), 'INVALID_CONFIG', 'input schema of "bad"')
    await failure(provider.provide('bad', { input: 'string' as never }, () => {}), 'INVALID_CONFIG', 'options.input')
    expect(await caller.find('bad')).to.deep.equal([])
  })
})
