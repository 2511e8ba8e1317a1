import { expect } from 'aegir/chai'
import { readMoment, readPeriod } from '../../cli/period.ts'

describe('a time on the command line', () => {
  it('has a zone, or is local, with or without seconds', () => {
    expect(readPeriod({ since: '2030-01-31T09:00+08:00', until: '2030-01-31 09:00:30' })).to.deep.equal({ since: Date.UTC(2030, 0, 31, 1), until: new Date(2030, 0, 31, 9, 0, 30).getTime() })
  })

  it('is refused if there is no such day, or if it needs a zone and has none', () => {
    expect(() => readPeriod({ since: '2030-02-31' })).to.throw('--since')
    expect(() => readMoment('2030-01-31T09:00', '--stolen-since')).to.throw('with its zone')
  })
})
