import { expect } from 'aegir/chai'
import { verdictOn } from '../../../node/intent/index.ts'
import { confidenceIn, HOTEL, intentsFor, ManualClock, WEATHER } from './fixtures.ts'
import type { Decide, Degradation } from '../../../node/intent/index.ts'

const CATALOG = [WEATHER, HOTEL]

describe('intents with a decide hook', () => {
  it('calls what the hook chooses among the candidates', async () => {
    const decide: Decide = ({ candidates }) => candidates.find(({ description }) => description === HOTEL.description)?.capability ?? null
    expect(verdictOn(await intentsFor(CATALOG, { decide }).match('somewhere to sleep'))).to.include({ action: 'call', capability: HOTEL.name })
  })

  it('calls nothing when the hook chooses none, and does not ask it about a name', async () => {
    const intents = intentsFor(CATALOG, { decide: () => null })
    expect(verdictOn(await intents.match('weather forecast for tomorrow')).action).to.equal('none')
    expect(verdictOn(await intents.match('weather_query')).action).to.equal('call')
  })

  it('does not let the hook choose what the request contradicts', async () => {
    expect(await confidenceIn(intentsFor(CATALOG, { decide: () => HOTEL.name }), 'cancel_hotel_booking', HOTEL.name)).to.be.below(0.4)
  })

  const faults: Array<[string, Degradation['reason'], (clock: ManualClock) => ReturnType<Decide>]> = [
    ['throws', 'failed', () => { throw new Error('no model') }],
    ['invents a name', 'failed', () => 'weather.invented'],
    ['never answers', 'slow', async clock => new Promise(() => { clock.advance(10_000) })]
  ]
  for (const [fault, reason, answer] of faults) {
    it(`answers without a hook that ${fault}, and says so`, async () => {
      const clock = new ManualClock()
      const degraded: Degradation[] = []
      const intents = intentsFor(CATALOG, { decide: async () => answer(clock), onDegraded: degradation => degraded.push(degradation) }, clock)
      expect(await intents.match('forecast for Oslo')).to.deep.equal(await intentsFor(CATALOG).match('forecast for Oslo'))
      expect(degraded).to.have.lengthOf(1)
      expect(degraded[0]).to.include({ part: 'decide', reason })
    })
  }
})
