import assert from 'node:assert/strict'
import { createAgent } from '../../dist/node/index.js'
import { oursAlone } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { atMost } from '../harness/report.js'
import { interleave, median } from '../harness/rounds.js'

const STEPS = 100
const ITEMS = 1000

async function measure ({ scope, rounds }, ours, ways) {
  const invite = await ours.startBroker(scope)
  await scope.worker('provider').run(import.meta.url, 'serve', invite)
  const runner = scope.worker('runner')
  await runner.run(import.meta.url, 'connect', invite)
  return (await interleave(ways, rounds, way => runner.run(import.meta.url, 'time', way))).map(median)
}

async function steps (bench, ours) {
  const [calls, tasks, chain, map] = await measure(bench, ours, ['calls', 'tasks', 'chain', 'map'])
  return {
    title: 'the time that a step takes, when its handler does nothing',
    rows: [
      { work: `${STEPS} calls, one after another`, 'ms each': calls },
      { work: `${STEPS} durable tasks, one after another`, 'ms each': tasks },
      { work: `a workflow of ${STEPS} steps, one after another`, 'ms each': chain },
      { work: `a workflow that maps over ${ITEMS} items`, 'ms each': map }
    ],
    targets: [atMost('ms that a workflow adds to a plain call, for each step', chain - calls, 5)]
  }
}

async function sessions (bench, ours) {
  const ways = { calls: 'a call', inSession: 'a call in a session', writing: 'a call whose handler writes to its session', handedOff: 'a call that is handed off once' }
  const times = await measure(bench, ours, Object.keys(ways))
  return { title: 'sessions and handoff, one call at a time', rows: Object.values(ways).map((work, index) => ({ work, 'ms each': times[index] })), targets: [] }
}

export const cases = { steps: oursAlone(steps), sessions: oursAlone(sessions) }

export async function serve (state, invite) {
  const agent = await createAgent({ name: 'provider', invite, listen: LISTEN })
  await agent.provide('next', n => n + 1)
  await agent.provide('note', async (n, { session }) => session.set('n', n).then(() => n + 1))
  await agent.provide('pass', (n, { handoff }) => handoff('next', n))
}

export async function connect (state, invite) {
  const agent = await createAgent({ name: 'runner', invite, listen: LISTEN })
  const link = index => index === 0 ? { capability: 'next', input: 'input' } : { capability: 'next', needs: `s${index - 1}`, input: `s${index - 1}` }
  const chain = await agent.workflow({ steps: Object.fromEntries(Array.from({ length: STEPS }, (_, index) => [`s${index}`, link(index)])), output: `s${STEPS - 1}` })
  const map = await agent.workflow({ steps: { each: { capability: 'next', map: 'input' } }, output: `each[${ITEMS - 1}]` })
  const inTurn = next => async () => {
    let n = 0
    for (let done = 0; done < STEPS; done++) { n = await next(n) }
    return n
  }
  // Each resolves to how many steps it made, as the provider counted them.
  state.ways = {
    calls: inTurn(n => agent.call('next', n)),
    inSession: inTurn(n => agent.call('next', n, { session: 'bench' })),
    writing: () => (session => inTurn(n => agent.call('note', n, { session }))())(agent.session()),
    handedOff: inTurn(n => agent.call('pass', n)),
    tasks: inTurn(async n => (await agent.submit('next', n)).result()),
    chain: async () => (await chain.run(0)).result(),
    map: async () => (await map.run(Array.from({ length: ITEMS }, (_, index) => index))).result()
  }
}

export async function time (state, way) {
  const startedAt = performance.now()
  const count = await state.ways[way]()
  assert.equal(count, way === 'map' ? ITEMS : STEPS)
  return (performance.now() - startedAt) / count
}
