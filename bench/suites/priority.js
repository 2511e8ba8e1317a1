import { setTimeout as sleep } from 'node:timers/promises'
import { deploy, oursAlone } from '../harness/deploy.js'
import { echoLoop, latencies } from '../harness/load.js'
import { MIB, payloads } from '../harness/payloads.js'
import { atMost } from '../harness/report.js'
import { interleave, median, percentile } from '../harness/rounds.js'

const BULK_IN_FLIGHT = 8
/** Time for the bulk calls to fill every buffer on the way. */
const FILL = 100
const PROBES = { duration: 500, pause: 1 }
const LOADS = [
  { link: 'idle' },
  { link: 'full of 1 MiB texts', kind: 'ascii' },
  { link: 'full of 4 MiB binaries', kind: 'bytes' }
]

async function control ({ scope, rounds }, ours) {
  const { client } = await deploy(scope, ours)
  const results = await interleave(LOADS, rounds, load => client.run(import.meta.url, 'probeUnder', load))
  const rows = results.map((samples, index) => {
    // One round has too few calls for a p99.
    const times = samples.flatMap(sample => sample.times)
    return {
      link: LOADS[index].link,
      'p50 ms': median(times),
      'p99 ms': percentile(times, 99),
      calls: String(times.length),
      'bulk MiB/s each way': median(samples.map(sample => sample.bulkRate))
    }
  })
  const [idle, ...loaded] = rows
  return {
    title: `control calls beside ${BULK_IN_FLIGHT} bulk calls to the same provider`,
    rows,
    targets: loaded.flatMap(row => ['p50 ms', 'p99 ms'].map(figure => atMost(`${figure}, link ${row.link}`, row[figure], Math.max(5 * idle[figure], 10))))
  }
}

export const cases = { control: oursAlone(control) }

export async function probeUnder (state, { kind }) {
  const callAs = priority => input => state.client.call(input, { priority })
  const probe = () => latencies(callAs('control'), payloads(state, 'small'), PROBES)
  if (kind === undefined) { return { times: await probe(), bulkRate: 0 } }

  const inputs = payloads(state, kind)
  let probing = true
  const [{ perSecond }, times] = await Promise.all([
    echoLoop(callAs('bulk'), inputs, BULK_IN_FLIGHT, () => probing),
    sleep(FILL).then(probe).finally(() => { probing = false })
  ])
  const { text, bytes } = inputs[0]
  return { times, bulkRate: perSecond * Buffer.byteLength(text ?? bytes) / MIB }
}
