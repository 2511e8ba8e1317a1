import { deepStrictEqual } from 'node:assert'
import { expect } from 'aegir/chai'
import { MAX_VALUE_OBJECTS, MiB } from '../../protocols/limits.ts'
import { INPUT, encode } from '../../protocols/value/codec.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range } from '../fixtures/outcomes.ts'
import type { Agent } from '../../node/index.ts'

function nested (depth: number): unknown {
  return range(depth).reduce<unknown>((inner, level) => level % 2 === 0 ? [inner] : { inner }, 'core')
}

/** Values of every kind that can be sent, with lengths and sizes on the edges of MessagePack's formats. */
function randomValues (seed: number): () => unknown {
  let state = seed
  const below = (bound: number): number => (state = state * 48271 % 2147483647) % bound
  const pick = <T>(choices: T[]): T => choices[below(choices.length)]
  const length = (): number => below(50) === 0 ? pick([255, 256, 65_535, 65_536]) : pick([0, 1, 2, 9, 15, 16, 17, 31, 32, 64])
  const text = (): string => pick(['a', 'é', '北', '😀', '\0', '\ufeff', '\ud800', 'a\udc00']).repeat(length())
  const key = (): string => pick([text, () => pick(['__proto__', 'constructor', 'toJSON', 'length', 'then_', '0', '']), () => `k${below(40)}`])()
  const leaves: Array<() => unknown> = [
    text,
    () => pick([null, undefined, true, false, NaN, Infinity, -0, 0.1, Number.MIN_VALUE, Number.MAX_VALUE]),
    () => pick([1, -1]) * 2 ** pick([0, 5, 7, 8, 15, 16, 31, 32, 53]) + below(3) - 1,
    () => pick([1n, -1n]) * 2n ** pick([0n, 31n, 53n, 63n, 64n, 127n, 4000n]) + BigInt(below(3) - 1),
    () => new Date(pick([0, -1, 1, 1000, 1.7e12 + below(1000), 2 ** 32 * 1000, 2 ** 34 * 1000 + 1, 8.64e15, -8.64e15, -1e12 - below(1000)])),
    () => new Uint8Array(length() + 1).fill(below(256)).subarray(1),
    () => Buffer.alloc(length(), below(256)),
    () => Float32Array.from(range(below(5)))
  ]
  const value = (depth: number): unknown => {
    if (depth === 0 || below(3) === 0) { return pick(leaves)() }
    const children = range(pick([0, 1, 2, 3, 15, 16])).map(() => value(depth - 1))
    return below(2) === 0 ? children : Object.fromEntries(children.map(child => [key(), child]))
  }
  return () => value(3)
}

describe('values', () => {
  let network: TestNetwork
  let caller: Agent
  let answer: unknown

  before(async () => {
    network = new TestNetwork()
    await network.startHub()
    const provider = await network.agent('provider')
    caller = await network.agent('caller')
    await provider.provide('echo', input => input)
    await provider.provide('length', input => (input as string).length)
    await provider.provide('answer', () => answer)
    await provider.provide('answers', function * () { yield * answer as unknown[] })
  })
  after(async () => network.stop())

  for (const seed of [1, 2, 3]) {
    // eslint-disable-next-line no-loop-func -- the hooks set these before each test runs
    it(`delivers random values as they were sent (seed ${seed})`, async () => {
      const values = range(150).map(randomValues(seed))
      const echoed = await Promise.all(values.map(async value => caller.call('echo', value)))
      for (const [index, value] of values.entries()) { deepStrictEqual(echoed[index], value) }
    })
  }

  it('keeps a key named __proto__ as data', async () => {
    const text = '{"__proto__":{"admin":true},"inner":[{"__proto__":null}]}'
    const echoed = await caller.call('echo', JSON.parse(text))
    expect(JSON.stringify(echoed)).to.equal(text)
    expect(Object.getPrototypeOf(echoed)).to.equal(Object.prototype)
    expect({}).not.to.have.property('admin')
  })

  it('sends class instances as their fields or their toJSON, as JSON does', async () => {
    class Point { x = 1 }
    const bare = Object.assign(Object.create(null), { a: 1 })
    deepStrictEqual(await caller.call('echo', [new Point(), new URL('http://127.0.0.1/'), bare]), [{ x: 1 }, 'http://127.0.0.1/', { a: 1 }])
  })

  it('names the field that cannot be sent', async () => {
    await failure(caller.call('echo', { tools: [{ run () {} }] }), 'INVALID_INPUT', 'input.tools[0].run is a function')
    await failure(caller.call('echo', { 'a b': Symbol('s') }), 'INVALID_INPUT', 'input["a b"] is a symbol')
    await failure(caller.call('echo', { seen: new Map() }), 'INVALID_INPUT', 'input.seen is a Map')
    await failure(caller.call('echo', Promise.resolve(1)), 'INVALID_INPUT', 'input is a Promise')
    await failure(collect(caller.stream('echo', [() => {}])), 'INVALID_INPUT', 'input[0]')
  })

  it('gives a coded error for an input that throws when it is read', async () => {
    await failure(caller.call('echo', { get lazy () { throw new Error('not loaded') } }), 'INVALID_INPUT', 'not loaded')
  })

  it('refuses a cycle, but not a value that appears twice', async () => {
    const shared = { n: 1 }
    const loop: { next: { back?: unknown } } = { next: {} }
    loop.next.back = loop
    expect(await caller.call('echo', [shared, shared])).to.deep.equal([shared, shared])
    await failure(caller.call('echo', loop), 'INVALID_INPUT', 'input.next.back', 'cycle')
  })

  it('says that the handler ran when its result or an item cannot be sent', async () => {
    answer = [1, { done () {} }]
    await failure(caller.call('answer'), 'INVALID_OUTPUT', 'ran', 'output[1].done is a function')
    const items: unknown[] = []
    await failure(collect(caller.stream('answers'), items), 'INVALID_OUTPUT', 'output.done')
    expect(items).to.deep.equal([1])
  })

  it('fails only its own call for one bad value in a batch', async () => {
    answer = () => {}
    const outcomes = await Promise.allSettled([caller.call('echo', 1), caller.call('echo', answer), caller.call('answer'), caller.call('echo', 2)])
    expect(outcomes.map(outcome => outcome.status === 'fulfilled' ? outcome.value : outcome.reason.code)).to.deep.equal([1, 'INVALID_INPUT', 'INVALID_OUTPUT', 2])
  })

  it('sends an input as it was at the call, whatever happens to it afterwards', async () => {
    for (const size of [8, MiB]) {
      const input = { list: [1], bytes: new Uint8Array(size) }
      const echoes = [caller.call('echo', input), caller.call('echo', input.bytes)]
      input.list.push(2)
      input.bytes.fill(9)
      deepStrictEqual(await Promise.all(echoes), [{ list: [1], bytes: new Uint8Array(size) }, new Uint8Array(size)])
    }
  })

  it('takes 100 levels of nesting, and refuses 101', async () => {
    deepStrictEqual(await caller.call('echo', nested(100)), nested(100))
    await failure(caller.call('echo', nested(101)), 'TOO_LARGE', 'nested more than 100')
    answer = nested(100_000)
    await failure(caller.call('answer'), 'TOO_LARGE', 'output is nested more than 100')
  })

  it('takes a value of 64 MiB, and refuses a byte more', async () => {
    // MessagePack puts five bytes before the value.
    const most = 64 * MiB - 5
    expect(await caller.call('length', Buffer.alloc(most))).to.equal(most)
    await failure(caller.call('length', Buffer.alloc(most + 1)), 'TOO_LARGE', 'input', '64 MiB')
    answer = '北'.repeat(22 * MiB)
    await failure(caller.call('answer'), 'TOO_LARGE', 'output', '64 MiB')
  })

  it('packs a very long text into the one buffer that it took for it', () => {
    const text = 'x'.repeat(12 * MiB)
    for (const value of [text, [text], { score: 0.5, text }]) { expect(encode(value, INPUT).buffer.byteLength).to.be.below(37 * MiB) }
  })

  it('refuses a value that is small in memory and vast on the wire', async () => {
    const doubled = range(60).reduce<unknown>(inner => [inner, inner], 'leaf')
    await failure(caller.call('echo', doubled), 'TOO_LARGE')
    await failure(caller.call('echo', new Array(2 ** 31)), 'TOO_LARGE')
    await failure(caller.call('echo', new Array(MAX_VALUE_OBJECTS).fill([])), 'TOO_LARGE', `more than ${MAX_VALUE_OBJECTS} objects`)
  })

  it('takes metadata up to 16 KiB', async () => {
    expect(await caller.call('echo', 1, { metadata: { note: 'x'.repeat(16_300) } })).to.equal(1)
    await failure(caller.call('echo', 1, { metadata: { note: 'x'.repeat(16_384) } }), 'TOO_LARGE', '16 KiB')
  })
})
