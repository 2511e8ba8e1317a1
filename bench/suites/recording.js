import { join } from 'node:path'
import { oursAlone } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { interleave, median } from '../harness/rounds.js'

const CALLS = new URL('calls.js', import.meta.url).href
const ROUND = 400

// Two pairs of processes, which differ only in the provider's recording.
async function calls ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  const callers = await Promise.all(['on', 'off'].map(async name => {
    const caller = scope.worker(`caller-${name}`)
    await scope.worker(name).run(import.meta.url, 'provide', invite, name)
    await caller.run(import.meta.url, 'connect', invite, name)
    return caller
  }))
  const [on, off] = (await interleave(callers, rounds, (caller, { warmUp }) => caller.run(CALLS, 'callRate', warmUp ? 1500 : ROUND, 'small', 64))).map(median)
  return {
    title: 'about 250 B, 64 in flight, with the provider recording and not',
    rows: [{ record: 'on', 'calls/s': on }, { record: 'off', 'calls/s': off }],
    targets: []
  }
}

export const cases = { calls: oursAlone(calls) }

async function start (options) {
  return (await import('../../dist/node/index.js')).createAgent({ listen: LISTEN, ...options })
}

export async function provide (state, invite, name) {
  state.agent = await start({ name, invite, record: name === 'on' ? join(process.env.REACH_HOME, 'recording.jsonl') : undefined })
  await state.agent.provide(name, input => input)
}

export async function connect (state, invite, capability) {
  const agent = await start({ name: `to-${capability}`, invite })
  state.client = { call: input => agent.call(capability, input) }
}
