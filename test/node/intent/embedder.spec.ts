import { expect } from 'aegir/chai'
import { confidenceIn, HOTEL, intentsFor, ManualClock, OTHERS, WEATHER } from './fixtures.ts'
import type { Degradation, Embedder } from '../../../node/intent/index.ts'

const CATALOG = [WEATHER, HOTEL, ...OTHERS]
const TEXT = 'is it going to drizzle'

/** Knows two subjects, and gives every other text a direction of its own. `offset` raises all its cosines. */
function toyEmbedder (offset = 0, scale = 1): Embedder & { seen: string[] } {
  const seen: string[] = []
  const subjects: Array<string | RegExp> = [/drizzle|weather/i, /hotel/i]
  return {
    seen,
    async embed (texts) {
      seen.push(...texts)
      return texts.map(text => {
        const known = subjects.findIndex(subject => typeof subject === 'string' ? subject === text : subject.test(text))
        const axis = known >= 0 ? known : subjects.push(text) - 1
        return Array.from({ length: 100 }, (_, i) => scale * (offset + Number(i === axis)))
      })
    }
  }
}

describe('intents with an embedder', () => {
  const degraded: Degradation[] = []
  const onDegraded = (degradation: Degradation): void => { degraded.push(degradation) }
  beforeEach(() => { degraded.length = 0 })

  it('finds what shares no word with the request, whatever the scale of the cosines', async () => {
    expect(await confidenceIn(intentsFor(CATALOG), TEXT, WEATHER.name)).to.be.below(0.4)
    for (const [offset, scale] of [[0, 1], [0.2, 50], [1, 0.01]]) {
      for (const catalog of [[WEATHER], CATALOG]) {
        const intents = intentsFor(catalog, { embedder: toyEmbedder(offset, scale) })
        expect(await confidenceIn(intents, TEXT, WEATHER.name)).to.be.at.least(0.7)
        expect((await intents.match('juggle three oranges'))[0].confidence).to.be.below(0.4)
      }
    }
  })

  it('does not let the embedder book a hotel for a cancellation', async () => {
    const intents = intentsFor([HOTEL], { embedder: toyEmbedder() })
    for (const text of ['cancel_hotel_booking', 'cancel my hotel booking', "don't book a hotel"]) {
      expect(await confidenceIn(intents, text, HOTEL.name)).to.be.below(0.4)
    }
  })

  it('embeds a repeated intent once, concurrent repeats too, and a name never', async () => {
    const embedder = toyEmbedder()
    const intents = intentsFor(CATALOG, { embedder })
    await intents.match('weather.query')
    expect(embedder.seen).to.deep.equal([])
    await Promise.all([intents.match(TEXT), intents.match(TEXT), intents.match(TEXT)])
    await intents.match(TEXT)
    expect(embedder.seen).to.include(TEXT).and.have.lengthOf(new Set(embedder.seen).size)
  })

  it('forgets old intents', async () => {
    const embedder = { seen: [] as string[], async embed (texts: string[]) { this.seen.push(...texts); return texts.map(() => [1]) } }
    const intents = intentsFor([WEATHER], { embedder })
    for (let i = 0; i <= 2002; i++) { await intents.match(`intent ${i % 2002}`) }
    expect(embedder.seen.filter(text => text === 'intent 0')).to.have.lengthOf(2)
  })

  it('embeds only what has changed in the catalog', async () => {
    const embedder = toyEmbedder()
    const intents = intentsFor(CATALOG, { embedder })
    await intents.ready()
    embedder.seen.length = 0
    intents.setCatalog([WEATHER, { ...HOTEL, description: 'Lodging' }])
    await intents.ready()
    expect(embedder.seen).to.deep.equal(['lodging'])
  })

  it('answers without a slow embedder, says so, and gains from its late answer', async () => {
    const [clock, toy, asked, gate] = [new ManualClock(), toyEmbedder(), Promise.withResolvers<void>(), Promise.withResolvers<void>()]
    const embedder: Embedder = { async embed (texts, options) { asked.resolve(); await gate.promise; return toy.embed(texts, options) } }
    const intents = intentsFor(CATALOG, { embedder, embedTimeout: 100, onDegraded }, clock)
    const matches = intents.match(TEXT)
    await asked.promise
    clock.advance(100)
    expect(await matches).to.deep.equal(await intentsFor(CATALOG).match(TEXT))
    gate.resolve()
    expect(await confidenceIn(intents, TEXT, WEATHER.name)).to.be.at.least(0.7)
    expect(toy.seen.filter(text => text === TEXT)).to.have.lengthOf(1)
    expect(degraded.map(({ part, reason }) => [part, reason])).to.deep.equal([['embedder', 'slow']])
    expect(clock.timers.size).to.equal(0)
  })

  const faults: Array<[RegExp, Embedder['embed']]> = [
    [/out of credit/, () => { throw new Error('out of credit') }],
    [/0 vectors for/, async () => []],
    [/not all numbers/, async texts => texts.map(() => [NaN])],
    [/numbers after one of/, async texts => texts.map(text => new Array<number>(text.length).fill(1))]
  ]
  for (const [message, fault] of faults) {
    it(`answers without an embedder that fails with ${message}, and recovers`, async () => {
      const [clock, toy] = [new ManualClock(), toyEmbedder()]
      const embedder = { embed: fault }
      const intents = intentsFor(CATALOG, { embedder, onDegraded }, clock)
      expect(await intents.match(TEXT)).to.deep.equal(await intentsFor(CATALOG).match(TEXT))
      expect(degraded[0]).to.include({ part: 'embedder', reason: 'failed' }).and.have.property('message').that.matches(message)
      await expect(intents.ready()).to.be.rejected()
      embedder.embed = toy.embed
      clock.advance(5_000)
      expect(await confidenceIn(intents, TEXT, WEATHER.name)).to.be.at.least(0.7)
    })
  }

  it('stops waiting when the caller cancels or the agent stops, and leaves no timer', async () => {
    const [clock, controller, asked] = [new ManualClock(), new AbortController(), Promise.withResolvers<void>()]
    const intents = intentsFor(CATALOG, { embedder: { async embed () { asked.resolve(); return new Promise(() => {}) } }, onDegraded }, clock)
    const [cancelled, stopped] = [intents.match(TEXT, { signal: controller.signal }), intents.match(TEXT)]
    await asked.promise
    controller.abort(new Error('never mind'))
    await expect(cancelled).to.be.rejectedWith('never mind')
    intents.stop()
    await expect(stopped).to.eventually.be.rejected.with.property('code', 'STOPPED')
    expect(clock.timers.size).to.equal(0)
    expect(degraded).to.deep.equal([])
  })
})
