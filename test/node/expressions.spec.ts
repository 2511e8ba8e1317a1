import { expect } from 'aegir/chai'
import { compileExpression } from '../../node/expressions/expression.ts'
import { range } from '../fixtures/outcomes.ts'

describe('expressions', () => {
  const run = (source: string, variables: Record<string, unknown> = {}): unknown => compileExpression(source).evaluate(variables)
  const doubling = (step: string): string => `cel.bind(a, seed, ${range(25).map(() => `cel.bind(a, ${step}, `).join('')}a == a${')'.repeat(26)}`

  it('mixes whole numbers with others, and gives plain values', () => {
    expect(run('{"f": c * 9 / 5 + 32, "n": [size(l), 2u], "odd": c % 2 == 1, "gone": m.?nothing}', { c: 25, l: [1], m: {} })).to.deep.equal({ f: 77, n: [1, 2], odd: true })
  })

  it('passes typed arrays and a field named __proto__ through as they are', () => {
    const input = { vector: Float32Array.of(0.5, 2), odd: JSON.parse('{"__proto__":{"a":1}}') }
    const output = run('input', { input }) as typeof input
    expect(output.vector).to.deep.equal(Float32Array.of(0.5, 2))
    expect(JSON.stringify(output.odd)).to.equal('{"__proto__":{"a":1}}')
  })

  it('refuses a bad one with its position', () => {
    expect(() => compileExpression('a ==\n  && b')).to.throw(/line 2, column 3/)
    expect(() => compileExpression('input.a + other', { variables: ['input'] })).to.throw(/other, at column 11/)
    expect(() => compileExpression('a.matches("(")')).to.throw(/column 11/)
    expect(() => compileExpression('1 + 2', { condition: true })).to.throw(/true or false/)
    expect(() => compileExpression(`${'('.repeat(1000)}1${')'.repeat(1000)}`)).to.throw(/maxDepth/)
  })

  it('stops one that loops or grows without end, and can be used again', () => {
    const loops = compileExpression('l.exists(a, l.exists(b, l.exists(c, l.exists(d, a < 0)))) || true')
    expect(() => loops.evaluate({ l: range(1000) })).to.throw(/more than 100000 steps/)
    expect(loops.evaluate({ l: [1] })).to.equal(true)
    expect(() => run('l.exists(a, a.missing)', { l: range(1000) })).to.throw(/steps/)
    for (const [step, seed] of [['a + a', 'text'], ['a + a', [1]], ['[a, a]', 1]]) { expect(() => run(doubling(String(step)), { seed })).to.throw(/steps/) }
  })

  it('takes exactly its steps, the first time as later', () => {
    // Three nodes, and a step for every 16 characters.
    const [expression, text] = [compileExpression('text != ""', { steps: 1000 }), 'x'.repeat(16 * 997)]
    expect([expression.evaluate({ text }), expression.evaluate({ text })]).to.deep.equal([true, true])
    expect(() => expression.evaluate({ text: `${text}x` })).to.throw('more than 1000 steps')
  })

  it('passes on a variable or a part of one whatever its size, and charges for repeating it', () => {
    const input = { texts: ['x'.repeat(2_000_000)] }
    expect(run('input', { input })).to.deep.equal(input)
    expect(run('input.texts[0]', { input })).to.equal(input.texts[0])
    for (const source of ['[input, input]', '[[input, input]][0]']) { expect(() => run(source, { input })).to.throw(/steps/) }
  })

  it('matches patterns in linear time', () => {
    expect(run('text.matches("^(a+)+$")', { text: `${'a'.repeat(200)}!` })).to.equal(false)
    expect(run('text.matches(pattern)', { text: 'eu-west', pattern: 'w.st' })).to.equal(true)
  })

  it('reaches nothing of JavaScript', () => {
    for (const source of ['constructor', 'm.constructor', 'm["__proto__"]']) { expect(() => run(source, { m: {} }), source).to.throw(/Unknown variable|No such key/) }
  })
})
