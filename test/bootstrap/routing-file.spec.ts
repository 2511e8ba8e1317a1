import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { TestNetwork } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'

describe('the routing file', () => {
  let network: TestNetwork

  const saved = (text: string): string => {
    const path = join(network.home, 'routing.yaml')
    writeFileSync(path, text)
    return path
  }

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  it('gives its aliases and synonyms to every agent, and an agent\'s own win', async () => {
    const hub = await network.startHub({ routing: saved('\uFEFFaliases:\r\n  meteo: weather.query\r\n') })
    const provider = await network.agent('provider')
    for (const name of ['weather.query', 'invoice.send']) { await provider.provide(name, () => name) }
    const [plain, own] = [await network.agent('plain'), await network.agent('own', { aliases: { METEO: 'invoice.send' } })]
    expect([await plain.ask('Meteo'), await own.ask('meteo')]).to.deep.equal(['weather.query', 'invoice.send'])

    await Promise.all([nextEvent(plain, 'document', { name: 'routing' }), hub.applyRouting({ synonyms: [['invoice', 'facture']] })])
    expect(await plain.match('facture_send')).to.deep.equal([{ capability: 'invoice.send', confidence: 1 }])
    await expect(plain.ask('meteo')).to.be.rejectedWith('nothing in tenant')
  })

  it('refuses a name outside the vocabulary, and suggests the nearest', async () => {
    await network.startHub({ routing: { vocabulary: ['weather.query', 'hotel.book', 'lab.*'] } })
    const provider = await network.agent('provider')
    for (const name of ['weather.qeury', 'queryWeather', 'today_weather']) {
      await expect(provider.provide(name, () => 1)).to.be.rejectedWith(`"${name}" is not in the network's vocabulary. Did you mean "weather.query"?`)
    }
    await provider.provide('lab.anything', () => 1)
    expect(await provider.call('lab.anything')).to.equal(1)
  })

  it('leaves topics free of the vocabulary', async () => {
    await network.startHub({ routing: { vocabulary: ['weather.query'] } })
    const [listener, speaker] = [await network.agent('listener'), await network.agent('speaker')]
    await listener.subscribe('alerts.storm', () => {})
    expect((await speaker.broadcast('alerts.storm', 1)).confirmed).to.have.length(1)
  })

  it('has hubs stop listing a name that the vocabulary drops, until it is back', async () => {
    const hub = await network.startHub()
    const [provider, caller] = [await network.agent('provider'), await network.agent('caller')]
    await provider.provide('legacy.job', () => 1)
    await caller.match('legacy.job')
    const warnings = Promise.all([nextEvent(hub, 'warning'), nextEvent(provider, 'warning'), nextEvent(caller, 'document', { name: 'routing' })])
    await hub.applyRouting({ vocabulary: ['job.run'] })
    const [atHub, atProvider] = await warnings
    for (const { message } of [atHub, atProvider]) { expect(message).to.include('"legacy.job" is not in the network\'s vocabulary') }
    expect(hub.status().outsideVocabulary).to.deep.equal([{ tenant: 'default', names: ['legacy.job'] }])
    expect([hub.capabilities(), await caller.find('legacy.job'), await caller.match('legacy.job')]).to.deep.equal([[], [], []])

    await Promise.all([nextEvent(caller, 'document', { name: 'routing' }), hub.applyRouting({})])
    expect(await caller.ask('legacy.job')).to.equal(1)
  })

  it('has the hub report look-alike names when there is no vocabulary', async () => {
    const hub = await network.startHub()
    const provider = await network.agent('provider')
    const alike = ['getWeather', 'today_weather', 'weather.query']
    const reported = nextEvent(hub, 'look-alike')
    const distinct = ['hotel.book', 'hotel.cancel', 'orders.get', 'orders.list', 'orders.delete', 'usd_to_eur', 'eur_to_usd', 'job1', 'job2', 'lights.on', 'lights.off', 'scale.up', 'scale.out']
    await Promise.all([...alike, ...distinct].map(async name => provider.provide(name, () => 1)))
    expect(hub.status().lookAlikes).to.deep.equal([{ tenant: 'default', names: alike }])
    expect(await reported).to.deep.equal({ tenant: 'default', names: alike })
    await hub.applyRouting({ vocabulary: ['*'] })
    expect(hub.status().lookAlikes).to.deep.equal([])
  })

  it('keeps what was applied across a restart, unless the hub\'s own file was edited', async () => {
    const routing = saved('vocabulary: [a]')
    await (await network.startHub({ routing })).applyRouting({ vocabulary: ['b'] })
    await network.hub.stop()
    expect((await network.startHub({ routing })).routing().vocabulary).to.deep.equal(['b'])
    await network.hub.stop()
    expect((await network.startHub({ routing: saved('vocabulary: [c]') })).routing().vocabulary).to.deep.equal(['c'])
  })

  it('names the file and line of a fault, and changes nothing', async () => {
    const hub = await network.startHub({ routing: { aliases: { sky: 'weather.query' } } })
    const faults = {
      'aliases: {}\nvocabluary: [a]': ':2: "vocabluary" is not a setting. Did you mean "vocabulary"?',
      'aliases:\n  get_sky: a\n  GetSky: b': ':3: aliases.GetSky: is another spelling of "get_sky"',
      'vocabulary: [a]\naliases:\n  sky: b': ':3: aliases.sky: "b" is not in the vocabulary',
      'vocabulary:\n  - a\n  - two words': ':3: vocabulary[1]: must be 1 to 200 letters',
      '\n': ': it is empty',
      'vocabulary: []': ':1: vocabulary: would refuse every name',
      'synonyms:\n  - invoice, bill': ':2: synonyms[0]: must be a group of words'
    }
    for (const [text, message] of Object.entries(faults)) { await expect(hub.applyRouting(saved(text))).to.be.rejectedWith(`routing.yaml${message}`) }
    expect(hub.routing().aliases).to.deep.equal({ sky: 'weather.query' })
  })
})
