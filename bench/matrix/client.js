// The matrix's client, which times one cell at a time and checks what came back.
import { isDeepStrictEqual } from 'node:util'
import { pieces } from '../harness/payloads.js'
import { median } from '../harness/rounds.js'
import { REPLICAS } from './providers.js'
import { valuesOf } from './values.js'

/** A cell makes trips for `CELL` milliseconds, and goes on for up to `LONGEST` until it has `ENOUGH`. */
const [CELL, LONGEST, ENOUGH] = [100, 500, 7]
const WARM_UP = 1000
const PATIENCE = 90_000

const EXPECTED = { stream: pieces, fanout: input => Array(REPLICAS).fill(input) }

// Bytes may come back as a Buffer or as a plain Uint8Array.
function comparable (answer) {
  if (answer instanceof Uint8Array) { return Buffer.from(answer.buffer, answer.byteOffset, answer.length) }
  if (Array.isArray(answer)) { return answer.map(comparable) }
  return answer?.data instanceof Uint8Array ? { ...answer, data: comparable(answer.data) } : answer
}

async function trips (trip, input, duration) {
  const stuck = Promise.withResolvers()
  const timer = setTimeout(() => { stuck.reject(new Error(`no answer in ${PATIENCE / 1000} s`)) }, PATIENCE)
  const times = []
  let answer
  try {
    for (const began = performance.now(); performance.now() - began < Math.max(duration, times.length < ENOUGH ? LONGEST : 0);) {
      const start = performance.now()
      answer = await Promise.race([trip(input), stuck.promise])
      times.push(performance.now() - start)
    }
  } finally {
    clearTimeout(timer)
  }
  return { times, answer }
}

export async function open (state, name, { file, form }, verb, address) {
  await import('../../dist/protocols/polyfill.js')
  const way = await import(`./ways/${file}.js`)
  const trip = await way[verb](await way.connect(address, name))
  state[name] = { trip, form, expected: EXPECTED[verb] ?? (input => input) }
  await trips(trip, valuesOf('english', '100B')[form], WARM_UP)
}

export function load (state, payload, size) {
  state.values = valuesOf(payload, size)
}

// Resolves to the median milliseconds of a trip.
export async function time (state, name) {
  const { trip, form, expected } = state[name]
  const { times, answer } = await trips(trip, state.values[form], CELL)
  if (!isDeepStrictEqual(comparable(answer), expected(state.values[form]))) { throw new Error('the answer is not what was sent') }
  return median(times)
}
