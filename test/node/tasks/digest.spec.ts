import { expect } from 'aegir/chai'
import { digest } from '../../../node/tasks/digest.ts'
import { range } from '../../fixtures/outcomes.ts'

describe('a digest', () => {
  it('ignores the order of fields, and those that are undefined', () => {
    expect(digest({ a: 1, b: { c: 2, d: 3 } })).to.equal(digest({ b: { d: 3, c: 2 }, e: undefined, a: 1 }))
  })

  it('differs for values that differ, in shape alone or far into a long list', () => {
    const long = range(10_000)
    const values = [[], {}, [0], [[]], [[1], 2], [[1, 2]], ['a', 1], [['a'], 1], { a: 1 }, { 0: 1 }, Float32Array.of(1), Int32Array.of(1), long, [...long, 0], long.map(n => n === 4094 ? 0 : n)]
    expect(new Set(values.map(value => digest(value))).size).to.equal(values.length)
  })
})
