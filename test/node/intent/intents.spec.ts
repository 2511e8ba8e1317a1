import { expect } from 'aegir/chai'
import { sweep } from '../../../node/intent/index.ts'
import { confidenceIn, HOTEL, intentsFor, ManualClock, OTHERS, WEATHER } from './fixtures.ts'
import { smallSets } from './sets.ts'
import type { Trial } from '../../../node/intent/index.ts'

const CATALOG = [WEATHER, HOTEL, ...OTHERS]
const sure = (capability: string): unknown => [{ capability, confidence: 1 }]

describe('intents', () => {
  it('is sure of a name in any spelling', async () => {
    for (const text of ['weather.query', ' weather_query\r\n', 'WeatherQuery', 'WEATHER-QUERY', 'weather query', '\ufeffweatherquery']) {
      expect(await intentsFor(CATALOG).match(text), text).to.deep.equal(sure('weather.query'))
    }
  })

  it('does not choose between two spellings of one name, unless one is exact', async () => {
    const intents = intentsFor([{ name: 'user.get' }, { name: 'userGet' }])
    expect(await intents.match('userGet')).to.deep.equal(sure('userGet'))
    expect((await intents.match('user_get')).map(({ confidence }) => confidence)).to.deep.equal([0.5, 0.5])
  })

  it('takes an exact name before an alias, and an alias before a guess', async () => {
    const intents = intentsFor(CATALOG, { aliases: { 'email.send': 'weather.query', today_weather: 'email.send', book_hotel: 'not.offered' } })
    expect(await intents.match('email.send')).to.deep.equal(sure('email.send'))
    expect(await intents.match('todayWeather')).to.deep.equal(sure('email.send'))
    expect(await intents.match('book_hotel')).to.deep.equal([])
  })

  it('reads synonyms as one word, in tags and sentences', async () => {
    const intents = intentsFor(CATALOG, { synonyms: [['weather', 'meteo', 'sky report', '老天爷']] })
    expect(await intents.match('meteo_query')).to.deep.equal(sure('weather.query'))
    for (const text of ['show the sky reports for Oslo', '查一下老天爷']) {
      expect(await confidenceIn(intents, text, 'weather.query'), text).to.be.at.least(0.7)
      expect(await confidenceIn(intentsFor(CATALOG), text, 'weather.query'), text).to.be.below(0.7)
    }
  })

  it('follows a change of aliases, and keeps the old ones if the new are bad', async () => {
    const intents = intentsFor(CATALOG)
    intents.setNaming({ aliases: { sky: 'weather.query' } })
    expect(() => { intents.setNaming({ synonyms: [['weather', '']] }) }).to.throw('must hold a letter')
    expect(() => { intents.setNaming({ aliases: { a_b: 'x', aB: 'y' } }) }).to.throw('Keep one')
    expect(await intents.match('sky')).to.deep.equal(sure('weather.query'))
  })

  it('lists low confidences too, best first, adding up to at most 1', async () => {
    const confidences = (await intentsFor(CATALOG).match('is it raining at the hotel')).map(({ confidence }) => confidence)
    expect(confidences).to.have.lengthOf(5).and.deep.equal(confidences.toSorted((a, b) => b - a))
    expect(confidences.reduce((sum, value) => sum + value)).to.be.within(0.01, 1)
  })

  it('is mostly right when it calls, on small catalogs that it was not fitted on', async () => {
    const trials: Trial[] = []
    for (const { catalog, queries } of smallSets('held-out')) {
      const intents = intentsFor(catalog)
      for (const { text, expected } of queries) { trials.push({ expected, matches: await intents.match(text) }) }
    }
    const [{ precision, coverage }] = sweep(trials, [0.7])
    expect(precision).to.be.at.least(0.9)
    expect(coverage).to.be.at.least(0.7)
  })

  it('answers the same however the catalog came about', async () => {
    const changed = intentsFor([{ ...WEATHER, description: 'Send a hotel an email' }, { name: 'gone', description: 'hotel weather' }, HOTEL])
    await changed.ready()
    changed.setCatalog(CATALOG.toReversed())
    for (const text of ['hotel weather', 'send an email', 'gone', 'zzz']) {
      expect(await changed.match(text)).to.deep.equal(await intentsFor(CATALOG).match(text))
    }
  })

  it('pools what several providers say of one capability', async () => {
    const intents = intentsFor([{ name: 'x1', description: 'Tune a piano' }, { name: 'x1', description: 'Restring a guitar' }, WEATHER])
    for (const text of ['tune my piano', 'restring my guitar']) { expect((await intents.match(text))[0].capability).to.equal('x1') }
    expect(await intents.match('piano')).to.have.lengthOf(2)
  })

  it('gives the event loop turns while it indexes a large catalog, and answers from all of it', async () => {
    const filler = Array.from({ length: 600 }, (_, i) => ({ name: `job.${i}`, description: `Runs the numbered batch job ${i} on the nightly cluster of the accounts team` }))
    let turned = false
    setImmediate(() => { turned = true })
    const [best] = await intentsFor([WEATHER, ...filler]).match('weather forecast for tomorrow')
    expect(turned).to.equal(true)
    expect(best.capability).to.equal('weather.query')
  })

  it('learns from a confirmed route, keeps it while the capability is away, and lets it be corrected', async () => {
    const intents = intentsFor(CATALOG, {}, new ManualClock())
    const text = 'do I need a coat'
    expect(await confidenceIn(intents, text, 'weather.query')).to.be.below(0.4)
    intents.confirm(text, 'weather.query')
    intents.setCatalog([HOTEL])
    intents.setCatalog(CATALOG)
    expect(await confidenceIn(intents, text, 'weather.query')).to.be.at.least(0.7)
    expect(await confidenceIn(intents, 'will I need a coat tonight', 'weather.query')).to.be.at.least(0.7)
    intents.confirm(text, 'order:query')
    expect(await confidenceIn(intents, text, 'order:query')).to.be.at.least(0.7)
    expect(() => { intents.confirm(text, 'nothing') }).to.throw(/nobody provides it/)
  })

  it('reads only the start of a huge text', async () => {
    const intents = intentsFor(CATALOG)
    const start = 'weather forecast '.repeat(200)
    expect(await intents.match(start + 'send an email '.repeat(1_000_000))).to.deep.equal(await intents.match(start))
  })

  it('finds nothing in an empty text or catalog, and refuses what is not text', async () => {
    for (const text of ['', ' ', '?!', '\ud800']) { expect(await intentsFor(CATALOG).match(text)).to.deep.equal([]) }
    expect(await intentsFor([]).match('weather')).to.deep.equal([])
    await expect(intentsFor(CATALOG).match(7 as unknown as string)).to.eventually.be.rejected.with.property('code', 'INVALID_INPUT')
  })
})
