import * as http from '../contenders/http.js'
import { isOurs } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { named, race } from '../harness/race.js'
import { atLeast, atMost } from '../harness/report.js'

const CALLS = new URL('calls.js', import.meta.url).href

// Ours is the same node:http client, calling a gateway, which calls a provider in a third process.
function throughGateway (contenders) {
  const ours = contenders.filter(isOurs).map(contender => ({
    ...contender,
    name: 'gateway',
    url: import.meta.url,
    startBroker: async scope => scope.worker('gateway.provider').run(import.meta.url, 'provide', contender.url, await contender.startBroker(scope))
  }))
  return [...ours, ...contenders.filter(({ name }) => name === 'http')]
}

const beside = (bench, title, unit, measure, ...args) => race({ ...bench, contenders: throughGateway(bench.contenders) }, {
  title,
  unit,
  measure: (client, duration) => client.run(CALLS, measure, duration, ...args),
  rival: named('http'),
  target: (what, ratio) => atLeast(what, ratio, 0.5)
})

export const cases = {
  rate: bench => beside(bench, 'the HTTP door: about 250 B, 64 in flight', 'calls/s', 'callRate', 'small', 64),
  async latency (bench) {
    const table = await beside(bench, 'the HTTP door: about 250 B, one at a time', 'p50 µs', 'callLatency')
    const [through, direct] = table?.rows.map(row => row['p50 µs']) ?? []
    return table && { ...table, targets: direct === undefined ? [] : [atMost('µs that the door adds at p50', through - direct, 500)] }
  },
  async text (bench) {
    const table = await beside(bench, 'the HTTP door: 1 MiB of ASCII prose each way, one at a time', 'calls/s', 'callRate', 'ascii', 1)
    return table && { ...table, targets: [] }
  }
}

export async function provide (state, url, invite) {
  return (await import(url)).serve(invite)
}

export async function serve (invite) {
  const { createGateway } = await import('../../dist/node/gateways/index.js')
  const { url, token } = await createGateway({ invite, port: 0, listen: LISTEN })
  return { port: new URL(url).port, token }
}

export function connect ({ port, token }) {
  return http.connect(port, { path: '/v1/call/echo', headers: { authorization: `Bearer ${token}` } })
}
