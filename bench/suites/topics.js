import { setImmediate as turn } from 'node:timers/promises'
import { isOurs, oursAlone } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { payloads } from '../harness/payloads.js'
import { atLeast, atMost } from '../harness/report.js'
import { interleave, median, percentile } from '../harness/rounds.js'

const TOPIC = 'bench.ticks'
const BODY = 10_000_000
const LATENCY = 20

// Both give `subscribe(listener)`, and `publish(value)`, which returns a promise when the caller should wait.
const CLIENTS = {
  async 'agent-reach' (invite, name) {
    const { createAgent } = await import('../../dist/node/index.js')
    const agent = await createAgent({ name, invite, listen: LISTEN })
    return { subscribe: listener => agent.subscribe(TOPIC, listener), publish: value => agent.publish(TOPIC, value) }
  },

  async nats (servers) {
    const connection = await (await import('nats')).connect({ servers, noAsyncTraces: true })
    let published = 0
    return {
      async subscribe (listener) {
        connection.subscribe(TOPIC, { callback: (_, message) => { listener(message.json()) } })
        await connection.flush()
      },
      publish (value) {
        connection.publish(TOPIC, Buffer.from(JSON.stringify(value)))
        // Its client has no back-pressure, and writes only when the loop lets it.
        return ++published % 200 === 0 ? turn() : undefined
      }
    }
  }
}

const rate = (subscribers, count, judge) => async ({ scope, contenders, rounds }) => {
  const entrants = await Promise.all(contenders.filter(({ name }) => name in CLIENTS).map(async contender => {
    const { name } = contender
    const broker = await contender.startBroker(scope)
    const [publisher, ...listeners] = Array.from({ length: 1 + subscribers }, (_, index) => scope.worker(`${name}.${index === 0 ? 'publisher' : `subscriber-${index}`}`))
    await Promise.all([publisher, ...listeners].map(worker => worker.run(import.meta.url, 'connect', name, broker, worker !== publisher)))
    return { contender, publisher, listeners }
  }))
  if (entrants.length === 0) { return }
  const samples = await interleave(entrants, rounds, async ({ publisher, listeners }) => {
    const began = performance.now()
    await Promise.all([...listeners.map(worker => worker.run(import.meta.url, 'receive', count)), publisher.run(import.meta.url, 'send', count)])
    return count / (performance.now() - began) * 1000
  })
  const rows = entrants.map(({ contender }, index) => ({ contender: contender.name, 'messages/s': median(samples[index]), min: Math.min(...samples[index]), max: Math.max(...samples[index]) }))
  const ours = rows[entrants.findIndex(({ contender }) => isOurs(contender))]
  for (const row of ours === undefined ? [] : rows) { row['ours / this'] = ours['messages/s'] / row['messages/s'] }
  const ratio = rows.find(({ contender }) => contender === 'nats')?.['ours / this']
  return { title: `about 250 B, from one publisher to ${subscribers}, each in its own process`, rows, targets: ratio === undefined ? [] : judge(ratio) }
}

export async function connect (state, contender, broker, isSubscriber) {
  state.client = await CLIENTS[contender](broker, isSubscriber ? 'subscriber' : 'publisher')
  if (!isSubscriber) { return }
  const kinds = payloads(state, 'small').length
  Object.assign(state, { received: 0, wanted: 0, misplaced: 0 })
  await state.client.subscribe(({ id }) => {
    if (id !== state.received % kinds) { state.misplaced++ }
    if (++state.received === state.wanted) { state.onEnough() }
  })
}

export async function send (state, count) {
  const values = payloads(state, 'small')
  for (let index = 0; index < count; index++) {
    const wait = state.client.publish(values[index % values.length])
    if (wait !== undefined) { await wait }
  }
}

export async function receive (state, count) {
  state.wanted += count
  if (state.received < state.wanted) { await new Promise(resolve => { state.onEnough = resolve }) }
  if (state.misplaced > 0) { throw new Error(`${state.misplaced} messages came out of order`) }
}

async function body ({ scope }) {
  const { copies, ms } = await scope.worker('sim').run(import.meta.url, 'spreadBody', 200)
  return {
    title: `10 MB to 200 simulated agents, on ${LATENCY} ms links`,
    rows: [{ run: '200 agents', 'copies from the origin': copies, 'virtual ms until all confirmed': ms }],
    targets: [atMost('copies from the origin', copies, 5)]
  }
}

async function reach ({ scope }) {
  const [first, ...later] = await scope.worker('sim').run(import.meta.url, 'spreadSmall', 1000, 6)
  const row = (message, runs) => {
    const delays = runs.flatMap(({ delays }) => delays)
    return { message, 'p50 ms': median(delays), 'p99 ms': percentile(delays, 99), 'max ms': Math.max(...delays), 'origin kB': median(runs.map(({ bytes }) => bytes)) / 1000 }
  }
  const rows = [row('first, to strangers', [first]), row('later ones', later)]
  return { title: `a small message to 1,000 simulated agents, on ${LATENCY} ms links, in virtual time`, rows, targets: [atMost('p99 ms', rows[1]['p99 ms'], 300)] }
}

export const cases = {
  one: rate(1, 200_000, ratio => [atLeast('messages/s, ours / nats', ratio, 1)]),
  ten: rate(10, 30_000, () => []),
  body: oursAlone(body),
  thousand: oursAlone(reach)
}

async function simulated (agents, listener, work) {
  const { createSim } = await import('../../dist/sim/index.js')
  const sim = createSim({ seed: 1 })
  const origin = await sim.agent({ name: 'origin' })
  await Promise.all(Array.from({ length: agents }, (_, index) => sim.agent({ name: `agent-${index}`, setup: agent => agent.subscribe(TOPIC, data => listener(data, sim)) })))
  sim.link({ latency: LATENCY })
  // The worker ends with the case, so the agents are not stopped one by one.
  return work(sim, origin)
}

export async function spreadBody (_, agents) {
  const bytes = Buffer.alloc(BODY, 'weights ')
  let intact = 0
  return simulated(agents, data => { intact += Number(bytes.equals(data)) }, async (sim, origin) => {
    const began = sim.now
    await origin.broadcast(TOPIC, bytes)
    if (intact !== agents) { throw new Error(`only ${intact} agents got it`) }
    return { copies: sim.traffic(origin).bytes / BODY, ms: sim.now - began }
  })
}

export async function spreadSmall (_, agents, messages) {
  const runs = Array.from({ length: messages }, () => ({ delays: [] }))
  return simulated(agents, ({ index, at }, sim) => { runs[index].delays.push(sim.now - at) }, async (sim, origin) => {
    for (const [index, run] of runs.entries()) {
      const before = sim.traffic(origin).bytes
      await origin.publish(TOPIC, { index, at: sim.now })
      await sim.advance(1000)
      await sim.until(() => run.delays.length === agents)
      run.bytes = sim.traffic(origin).bytes - before
    }
    return runs
  })
}
