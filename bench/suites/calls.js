import { echoLoop, lasting, latencies } from '../harness/load.js'
import { payloads, token } from '../harness/payloads.js'
import { highest, lowest, named, race } from '../harness/race.js'
import { atLeast, atMost } from '../harness/report.js'
import { median } from '../harness/rounds.js'

const TOKENS = 2000

const inClient = (name, ...args) => (client, duration) => client.run(import.meta.url, name, duration, ...args)
const times = factor => (what, ratio) => atLeast(what, ratio, factor)

const manyInFlight = (title, kind, factor) => bench => race(bench, {
  title, unit: 'calls/s', measure: inClient('callRate', kind, 64), rival: highest, target: times(factor)
})

const largeText = (title, kind) => bench => race(bench, {
  title, unit: 'calls/s', measure: inClient('callRate', kind, 1), rival: named('http'), target: times(1)
})

export const cases = {
  small: manyInFlight('about 250 B, 64 in flight', 'small', 2),
  mixed: manyInFlight('about 250 B in 20 shapes, 64 in flight', 'mixed', 1),
  latency: bench => race(bench, {
    title: 'about 250 B, one at a time',
    unit: 'p50 µs',
    measure: inClient('callLatency'),
    rival: lowest,
    target: (what, ratio) => atMost(what, ratio, 1.5)
  }),
  text: largeText('1 MiB of ASCII prose each way, one at a time', 'ascii'),
  // One character outside Latin-1 puts a whole string on V8's slower paths.
  unicode: largeText('1 MiB of prose with accents, CJK and emoji each way, one at a time', 'unicode'),
  tokens: bench => race({ ...bench, contenders: bench.contenders.filter(contender => contender.streams) }, {
    title: `streams of ${TOKENS} tokens, one at a time`,
    unit: 'tokens/s',
    measure: inClient('tokenRate'),
    rival: named('grpc'),
    target: times(2)
  })
}

export async function callRate (state, duration, kind, inFlight) {
  const { perSecond } = await echoLoop(state.client.call, payloads(state, kind), inFlight, lasting(duration))
  return perSecond
}

export async function callLatency (state, duration) {
  return 1000 * median(await latencies(state.client.call, payloads(state, 'small'), { duration }))
}

export async function tokenRate (state, duration) {
  async function readStream ({ id }) {
    let next = 0
    await state.client.stream(TOKENS, ({ index, text }) => {
      if (index !== next || text !== token(next).text) { throw new Error(`token ${next} arrived as ${index}, "${text}"`) }
      next++
    })
    return { id, count: next }
  }
  const { perSecond } = await echoLoop(readStream, [{ id: 0, count: TOKENS }], 1, lasting(duration))
  return perSecond * TOKENS
}
