import { oursAlone } from '../harness/deploy.js'
import { atMost } from '../harness/report.js'
import { median } from '../harness/rounds.js'

const SECOND = 1000
const GB = 1e9

// Each run has a new process, so none is helped by code that an earlier one warmed.
async function timed (scope, shape) {
  const worker = scope.worker('sim')
  const result = await worker.run(import.meta.url, 'simulate', shape)
  await worker.stop()
  return result
}

const row = (run, { seconds, gigabytes, calls }) => ({ run, s: seconds, 'peak RSS GB': gigabytes, calls: String(calls) })

async function tenMinutes ({ scope, rounds }) {
  const samples = []
  for (let seed = 1; seed <= Math.min(rounds, 3); seed++) { samples.push(await timed(scope, { seed, agents: 20, turns: 60, pause: 10 * SECOND })) }
  const seconds = median(samples.map(sample => sample.seconds))
  return {
    title: '20 agents for ten simulated minutes, each calling its neighbour every 10 s',
    rows: [row('20 agents', { ...samples[0], seconds })],
    targets: [atMost('s for ten minutes', seconds, 3)]
  }
}

async function thousand ({ scope }) {
  const result = await timed(scope, { seed: 1, agents: 1000, turns: 1, pause: 0 })
  return {
    title: '1,000 agents join, provide, call a neighbour and stop',
    rows: [row('1,000 agents', result)],
    targets: [atMost('s for 1,000 agents', result.seconds, 60), atMost('GB for 1,000 agents', result.gigabytes, 4)]
  }
}

export const cases = { 'ten-minutes': oursAlone(tenMinutes), thousand: oursAlone(thousand) }

export async function simulate (_, { seed, agents, turns, pause }) {
  const { createSim } = await import('../../dist/sim/index.js')
  const began = performance.now()
  const sim = createSim({ seed })
  const members = await Promise.all(Array.from({ length: agents }, (_, index) => sim.agent({
    name: `agent-${index}`,
    setup: agent => agent.provide(`echo.${index}`, input => input)
  })))
  for (let turn = 0; turn < turns; turn++) {
    const answers = await Promise.all(members.map((agent, index) => agent.call(`echo.${(index + 1) % agents}`, index)))
    if (answers.some((answer, index) => answer !== index)) { throw new Error('a call got the wrong answer') }
    await sim.advance(pause)
  }
  await sim.stop()
  return { seconds: (performance.now() - began) / SECOND, gigabytes: process.resourceUsage().maxRSS * 1024 / GB, calls: sim.events('call:end').length }
}
