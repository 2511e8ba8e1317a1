import { execFileSync } from 'node:child_process'
import { expect } from 'aegir/chai'
import { TestNetwork } from '../../fixtures/network.ts'
import { nextEvent } from '../../fixtures/next-event.ts'
import type { Agent, AgentOptions, FallbackInput, IntentRoute, ReachError } from '../../../node/index.ts'

const WEATHER = { description: 'Current weather and forecast for a city' }
const failure = async (work: Promise<unknown>): Promise<ReachError> => work.then(() => expect.fail('it should have failed'), (err: ReachError) => err)

describe('ask', () => {
  let network: TestNetwork
  let provider: Agent
  let booked: number

  const planner = async (options: Partial<AgentOptions> = {}): Promise<Agent> => network.agent('planner', options)

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    booked = 0
    provider = await network.agent('travel')
    await provider.provide('weather.query', WEATHER, input => ({ sky: 'clear', input }))
    await provider.provide('hotel_booking', { description: 'Book a hotel room', examples: ['预订酒店'] }, () => ++booked)
  })

  afterEach(async () => network.stop())

  it('calls what a sentence or a tag means, in English or Chinese', async () => {
    const caller = await planner()
    for (const text of ['weather forecast for tomorrow', 'today_weather', 'WeatherQuery']) {
      expect(await caller.ask(text, { city: 'Beijing' })).to.deep.equal({ sky: 'clear', input: { city: 'Beijing' } })
    }
    expect(await caller.ask('帮我预订一家酒店')).to.equal(1)
  })

  it('leaves `call` to guess nothing, and to suggest the names that share its main word', async () => {
    const caller = await planner()
    for (const [name, near] of [['today_weather', ['weather.query']], ['BookingHotel', ['hotel_booking']], ['sql.query', []]] as const) {
      const { code, details } = await failure(caller.call(name))
      expect([code, details.near]).to.deep.equal(['NO_PROVIDER', near])
    }
  })

  it('never books for a cancellation, even with a catalog of one', async () => {
    await provider.withdraw('weather.query')
    const caller = await planner()
    const reported = nextEvent(caller, 'intent')
    expect(await failure(caller.ask('cancel_hotel_booking'))).to.include({ code: 'NO_PROVIDER' })
    expect(await reported).to.include({ action: 'refuse', best: 'hotel_booking' })
    expect(booked).to.equal(0)
  })

  it('gives an unsure intent to the fallback, or fails with the candidates', async () => {
    const thresholds = { call: 1, fallback: 0.4 }
    await provider.provide('triage', given => given)
    const caller = await planner({ thresholds, fallback: 'triage' })
    const routes: IntentRoute[] = []
    const given = await caller.ask<FallbackInput>('weather forecast', { city: 'Rome' }, { where: { region: 'eu' }, onRoute: route => routes.push(route) })
    expect(given).to.deep.include({ text: 'weather forecast', input: { city: 'Rome' } })
    expect(given.candidates.map(({ capability }) => capability)).to.deep.equal(['weather.query', 'hotel_booking'])
    expect(routes).to.deep.equal([{ capability: 'triage', confidence: given.candidates[0].confidence, isFallback: true }])

    const error = await failure(caller.ask('weather forecast', {}, { fallback: false }))
    expect(error.code).to.equal('LOW_CONFIDENCE')
    expect(error.details.candidates).to.deep.include(given.candidates[0])
    expect(await caller.ask('weather forecast', {}, { thresholds: { call: 0.7 } })).to.include({ sky: 'clear' })
  })

  it('does not hand the fallback its own ask', async () => {
    const triage = await network.agent('triage', { thresholds: { call: 1 }, fallback: 'triage' })
    await triage.provide('triage', async (given, ctx) => ctx.ask((given as FallbackInput).text).catch((err: ReachError) => err.code))
    expect(await triage.ask('weather forecast')).to.equal('LOW_CONFIDENCE')
  })

  it('finds what was provided a moment ago, and follows what is withdrawn, stopped or revoked', async () => {
    const caller = await planner()
    await caller.match('weather')
    const other = await network.agent('bank')
    await other.provide('currency.convert', { description: 'Convert an amount between currencies' }, () => 7)
    expect(await caller.ask('convert currency')).to.equal(7)

    const leftAfter = async (change: () => Promise<unknown>, entries: number): Promise<string[]> => {
      await Promise.all([nextEvent(caller, 'catalog', { entries }), change()])
      return (await caller.match('anything')).map(({ capability }) => capability).sort()
    }
    expect(await leftAfter(async () => provider.withdraw('hotel_booking'), 2)).to.deep.equal(['currency.convert', 'weather.query'])
    expect(await leftAfter(async () => other.stop(), 1)).to.deep.equal(['weather.query'])
    expect(await leftAfter(async () => network.hub.revoke('travel'), 0)).to.deep.equal([])
  })

  it('considers only what this caller may call', async () => {
    const invite = await network.hub.invite({ tenant: 'bank' })
    await (await network.agent('vault', { invite })).provide('ledger.export', () => 'secret')
    await (await network.agent('rates', { invite, allowedTenants: ['default'] })).provide('rates.query', () => 1.1)
    const caller = await planner()
    expect((await caller.match('rates.query')).map(({ capability }) => capability)).to.have.members(['weather.query', 'hotel_booking'])
    expect((await caller.match('export the ledger', { tenant: 'bank' })).map(({ capability }) => capability)).to.deep.equal(['rates.query'])
    expect(await caller.ask('get_rates', null, { tenant: 'bank' })).to.equal(1.1)
  })

  it('reads a catalog that takes several pages', async () => {
    const examples = Array.from({ length: 100 }, (_, i) => `${i} `.padEnd(2000, '.'))
    for (const name of ['a', 'b']) {
      const wordy = await network.agent(name)
      await Promise.all(Array.from({ length: 8 }, async (_, i) => wordy.provide(`${name}${i}`, { examples }, () => i)))
    }
    const caller = await planner()
    expect([await caller.match('a0'), await caller.match('b7')].flat()).to.deep.equal([{ capability: 'a0', confidence: 1 }, { capability: 'b7', confidence: 1 }])
  })

  it('works with the hub down, for an agent that has asked and for one that has not', async () => {
    const [warm, cold] = [await planner(), await planner()]
    await warm.match('weather')
    await network.hub.stop()
    for (const caller of [warm, cold]) { expect(await caller.ask('weather forecast for tomorrow')).to.include({ sky: 'clear' }) }
    await provider.provide('currency.convert', () => 7)
    expect(await warm.ask('convert currency')).to.equal(7)
  })

  it('drops, with the hub down, what a provider has withdrawn, and keeps what a replica still provides', async () => {
    const replica = await network.agent('travel')
    await replica.provide('weather.query', WEATHER, () => 'replica')
    const caller = await planner()
    await Promise.all([provider, replica].map(async ({ id }) => caller.call('weather.query', null, { to: id })))
    await caller.match('weather')
    await network.hub.stop()
    await Promise.all([provider.withdraw('hotel_booking'), provider.withdraw('weather.query')])
    expect((await caller.match('anything')).map(({ capability }) => capability)).to.deep.equal(['weather.query'])
    expect(await caller.ask('today_weather')).to.equal('replica')
  })

  it('asks the hub a bounded number of times in a run of unsure matches, and still finds what is then provided', async () => {
    const caller = await network.agent('planner', {}, { clock: { ...network.platform.clock, monotonic: () => 0 } })
    for (let n = 0; n < 100; n++) { await caller.match('anything') }
    // Only what waits for the network gives the event loop a turn.
    let hasTurned = false
    const turn = setImmediate(() => { hasTurned = true })
    for (let n = 0; n < 100; n++) { await caller.match('anything') }
    clearImmediate(turn)
    expect(hasTurned).to.equal(false)
    await provider.provide('currency.convert', () => 7)
    expect(await caller.ask('convert currency')).to.equal(7)
  })

  it('learns from a confirmed route', async () => {
    const caller = await planner()
    expect(await failure(caller.ask('somewhere to crash in Oslo'))).to.include({ code: 'NO_PROVIDER' })
    await caller.confirm('somewhere to crash in Oslo', 'hotel_booking')
    expect(await caller.ask('somewhere to crash in Oslo')).to.equal(1)
    expect(await failure(caller.confirm('x', 'nothing'))).to.include({ code: 'NO_PROVIDER' })
  })

  it('goes on without an embedder that fails, and says so', async () => {
    const caller = await planner({ embedder: { embed: async () => { throw new Error('out of credit') } } })
    const degraded = nextEvent(caller, 'intent:degraded', { part: 'embedder', reason: 'failed' })
    expect(await caller.ask('weather forecast')).to.include({ sky: 'clear' })
    expect((await degraded).message).to.include('out of credit')
  })

  it('calls nothing once it has timed out, been cancelled or stopped while matching', async () => {
    let asked = Promise.withResolvers<void>()
    const caller = await planner({
      decide: async () => {
        asked.resolve()
        return new Promise(() => {})
      }
    })
    const cancel = new AbortController()
    const cancelled = failure(caller.ask('book a hotel', null, { signal: cancel.signal }))
    await asked.promise
    cancel.abort()
    expect(await cancelled).to.include({ code: 'CANCELLED' })
    expect(await failure(caller.ask('book a hotel', null, { timeout: 20 }))).to.include({ code: 'TIMEOUT' })
    asked = Promise.withResolvers()
    const stopped = failure(caller.ask('book a hotel'))
    await asked.promise
    await caller.stop()
    expect(await stopped).to.include({ code: 'STOPPED' })
    expect(booked).to.equal(0)
  })

  it('passes a handler\'s trace and session on, and the input as it was given', async () => {
    await provider.provide('whoami', (input, { traceId, session }) => ({ input, traceId, session: session?.id }))
    await provider.provide('outer', async (_, { ask, traceId }) => {
      const input = { n: 1 }
      const asked = ask('who_am_i', input)
      input.n++
      return [await asked, { input: { n: 1 }, traceId, session: 's' }]
    })
    const [inner, expected] = await (await planner()).call('outer', null, { session: 's' }) as unknown[]
    expect(inner).to.deep.equal(expected)
  })

  it('refuses bad options when they are given', async () => {
    expect((await failure(planner({ aliases: { get_sky: 'a', GetSky: 'b' } }))).message).to.include('another spelling')
    expect((await failure(planner({ thresholds: { call: 70 } }))).message).to.include('thresholds.call')
    const caller = await planner()
    expect((await failure(caller.ask('book a hotel', null, { treshold: 1 } as object))).message).to.include('Did you mean "thresholds"?')
    expect(await failure(caller.ask(7 as unknown as string))).to.include({ code: 'INVALID_INPUT' })
  })

  it('loads no matcher for a program that never asks', () => {
    const hook = 'export const load = (url, context, next) => { if (/porter2|intent.lexicon/.test(url)) throw new Error(url); return next(url, context) }'
    const program = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)})
      console.log(typeof (await import(${JSON.stringify(new URL('../../../node/index.js', import.meta.url))})).openAiEmbedder)`
    expect(execFileSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' })).to.equal('function\n')
  })
})
