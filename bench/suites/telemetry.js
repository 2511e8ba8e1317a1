import { deploy, oursAlone } from '../harness/deploy.js'
import { Crowd, HubProcess, LIGHT } from '../harness/fleet.js'
import { atMost } from '../harness/report.js'
import { interleave, median } from '../harness/rounds.js'

const CALLS = new URL('calls.js', import.meta.url).href
const MB = 1e6
/** Lets the code that a switch has thrown away be compiled again. */
const SETTLE = 150
const ROUND = 250
const GATHERINGS = 3

// Two processes differ by more than telemetry costs, so both figures come from the same pair, and each round is set against its twin.
async function calls ({ scope, rounds }, ours) {
  const { client, server } = await deploy(scope, ours)
  const [on, off] = await interleave([true, false], 3 * rounds, async (isOn, { warmUp }) => {
    await Promise.all([client, server].map(worker => worker.run(import.meta.url, 'switchTelemetry', isOn)))
    await client.run(CALLS, 'callRate', warmUp ? 1500 : SETTLE, 'small', 64)
    return client.run(CALLS, 'callRate', ROUND, 'small', 64)
  })
  return {
    title: 'about 250 B, 64 in flight, with the default telemetry and with it cut out',
    rows: [{ telemetry: 'default', 'calls/s': median(on) }, { telemetry: 'cut out', 'calls/s': median(off) }],
    targets: [atMost('% of calls a second that it costs', 100 * (1 - median(on.map((rate, round) => rate / off[round]))), 5)]
  }
}

const gathering = size => async ({ scope }) => {
  const hub = await new HubProcess(scope, 'hub').start()
  const crowd = await new Crowd(scope, await hub.run('invite'), 'members', LIGHT).growTo(size)
  const before = await hub.worker.run(import.meta.url, 'heldMemory')
  const rows = []
  for (let round = 1; round <= GATHERINGS; round++) {
    await Promise.all(crowd.workers.map(worker => worker.run(import.meta.url, 'makeUpTraffic')))
    const figures = await hub.worker.run(import.meta.url, 'gather')
    rows.push({ round: String(round), ...figures, 'MB held since': (await hub.worker.run(import.meta.url, 'heldMemory') - before) / MB })
  }
  const [first, last] = [rows[0]['MB held since'], rows.at(-1)['MB held since']]
  return {
    title: `one hub asks ${size.toLocaleString('en-US')} light members, each with 16 flows and 20 traces, for traffic, a search and one trace`,
    rows,
    targets: [atMost('MB that later rounds add', last - first, 20), atMost('RSS MB', Math.max(...rows.map(row => row['RSS MB'])), 1500), atMost('members that did not answer', rows.at(-1).silent, 0)]
  }
}

export const cases = { calls: oursAlone(calls), gathering: oursAlone(gathering(1000)), 'gathering-10000': oursAlone(gathering(10_000)) }

// The product has no such switch: this swaps each of the call path's hooks for one that does nothing.
export async function switchTelemetry (state, isOn) {
  const [{ CallsMade }, { CallsServed }, { Tracer }] = await Promise.all(['calls-made', 'calls-served', 'tracer'].map(name => import(`../../dist/node/telemetry/${name}.js`)))
  state.hooks ??= [[CallsMade, 'sent'], [CallsMade, 'routed'], [CallsMade, 'ended'], [CallsServed, 'arrived'], [Tracer, 'beginCall']].map(([{ prototype }, name]) => {
    if (typeof prototype[name] !== 'function') { throw new Error(`${name} is no longer a hook`) }
    return { prototype, name, real: prototype[name], nothing () {} }
  })
  for (const { prototype, name, real, nothing } of state.hooks) { prototype[name] = isOn ? real : nothing }
}

export function heldMemory () {
  // The first collection leaves dead buffers to be swept later.
  globalThis.gc()
  globalThis.gc()
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

// Light members make no calls, so their real tallies and rings are filled by hand.
export function makeUpTraffic ({ members }) {
  for (const [index, { telemetry }] of members.entries()) {
    for (let step = 1; step <= 8; step++) {
      const [provider, caller] = [step, members.length - step].map(ahead => members[(index + ahead) % members.length].credential)
      telemetry.made.tallies.of(provider, 'work').count(step)
      telemetry.served.tallies.of(caller, 'work').count(step)
    }
    for (let count = 0; count < 20; count++) { telemetry.tracer.begin('call', 'work', {}).end() }
  }
}

export async function gather ({ hub }) {
  const figures = { silent: 0 }
  const timed = async (name, ask) => {
    const start = performance.now()
    const answer = await ask()
    figures[`${name} ms`] = performance.now() - start
    figures.silent += answer.silent.length
    return answer
  }
  await timed('traffic', () => hub.traffic())
  const { traces: [{ traceId }] } = await timed('search', () => hub.traces())
  await timed('trace', () => hub.trace(traceId))
  return { ...figures, 'RSS MB': process.memoryUsage.rss() / MB }
}
