import { expect } from 'aegir/chai'
import { catalogSchema, checkExpected, queriesSchema, sweep, thresholdsSchema, topAccuracy, verdictOn } from '../../../node/intent/index.ts'
import type { Match } from '../../../node/intent/index.ts'

const at = (confidence: number): Match[] => [{ capability: 'a', confidence }]

describe('thresholds', () => {
  it('calls from 0.7, falls back from 0.4, and does nothing below', () => {
    expect([0.7, 0.69, 0.4, 0.39].map(confidence => verdictOn(at(confidence)).action)).to.deep.equal(['call', 'fallback', 'fallback', 'none'])
    expect(verdictOn(at(0.5))).to.deep.equal({ action: 'fallback', candidates: at(0.5) })
    expect(verdictOn([]).action).to.equal('none')
  })

  it('can be set, but only in order and between 0 and 1', () => {
    expect(verdictOn(at(0.35), thresholdsSchema.parse({ call: 0.3 })).action).to.equal('call')
    for (const bad of [{ call: 70 }, { fallback: 0.8 }, { cal: 0.5 }]) { expect(thresholdsSchema.safeParse(bad).success).to.equal(false) }
  })
})

describe('evaluation', () => {
  const trials = [{ expected: 'a', matches: at(0.9) }, { expected: 'a', matches: at(0.5) }, { expected: 'b', matches: at(0.8) }, { expected: 'b', matches: [] }, { expected: null, matches: at(0.6) }]

  it('counts right, wrong and abstained at each threshold', () => {
    expect(sweep(trials, [0.5, 0.7, 0.95])).to.deep.equal([
      { threshold: 0.5, right: 2, wrong: 2, abstained: 1, precision: 0.5, coverage: 0.75, outOfScopeCalled: 1 },
      { threshold: 0.7, right: 1, wrong: 1, abstained: 3, precision: 0.5, coverage: 0.5, outOfScopeCalled: 0 },
      { threshold: 0.95, right: 0, wrong: 0, abstained: 5, precision: null, coverage: 0, outOfScopeCalled: 0 }
    ])
    expect(topAccuracy(trials)).to.equal(0.5)
  })

  it('refuses a query that has no label, or one that is not in the catalog', () => {
    const catalog = catalogSchema.parse([{ name: 'a' }])
    expect(queriesSchema.safeParse([{ text: 'x' }]).error?.issues[0].path).to.deep.equal([0, 'expected'])
    expect(() => { checkExpected(catalog, [{ text: 'x', expected: null }, { text: 'y', expected: 'A' }]) }).to.throw('query 2 expects "A"')
  })
})
