import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { oursAlone } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { atLeast } from '../harness/report.js'
import { interleave, median } from '../harness/rounds.js'

const IN_FLIGHT = 64
/** Long enough that each round holds a write of the log. */
const ROUND = 1100
const HALF_A_LOG = 8 * 2 ** 20

// One caller, and two providers that differ only in their audit log.
async function calls ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  const caller = scope.worker('caller')
  await Promise.all(['on', 'off'].map(name => scope.worker(name).run(import.meta.url, 'provide', invite, name)))
  const [on, off] = (await interleave(['on', 'off'], rounds, name => caller.run(import.meta.url, 'hammer', invite, name))).map(median)
  return {
    title: 'small calls a second, with the provider\'s audit log on and off',
    rows: [{ audit: 'on', calls: on }, { audit: 'off', calls: off }],
    targets: [atLeast('on, as a share of off', on / off, 0.95)]
  }
}

async function search ({ scope, rounds }) {
  return { title: 'searching one provider\'s full log, through the HTTP API', rows: await scope.worker('network').run(import.meta.url, 'searchFullLog', rounds), targets: [] }
}

export const cases = { calls: oursAlone(calls), search: oursAlone(search) }

async function startAgent (options) {
  const { createAgent } = await import('../../dist/node/index.js')
  return createAgent({ listen: LISTEN, ...options })
}

export async function provide (state, invite, name) {
  state.agent = await startAgent({ name, invite, audit: name === 'on' && {} })
  await state.agent.provide(name, input => input)
}

export async function hammer (state, invite, capability) {
  state.agent ??= await startAgent({ name: 'caller', invite })
  const began = performance.now()
  let done = 0
  await Promise.all(Array.from({ length: IN_FLIGHT }, async () => {
    while (performance.now() - began < ROUND) { await state.agent.call(capability, { id: done++ }) }
  }))
  return done / (performance.now() - began) * 1000
}

export async function searchFullLog (state, rounds) {
  const { createHub } = await import('../../dist/bootstrap/index.js')
  const dataDir = join(process.env.REACH_HOME, 'provider')
  const hub = await createHub({ listen: LISTEN, http: { port: 0 } })
  const { id } = await startAgent({ name: 'provider', dataDir })
  let at = Date.parse('2026-01-01')
  for (const file of ['audit.jsonl.1', 'audit.jsonl']) {
    let text = ''
    for (let line = 0; text.length < HALF_A_LOG; line++) {
      const call = { caller: { id, name: `agent-${line % 500}`, tenant: 'default' }, capability: `order.step${line % 37}`, rule: 'default#1', outcome: 'ok', count: 1 + line % 9 }
      text += `${JSON.stringify({ v: 1, at: new Date(at += 1000).toISOString(), kind: 'call', ...call })}\n`
    }
    appendFileSync(join(dataDir, file), text)
  }
  const rows = []
  for (const query of ['limit=100', 'caller=agent-499', 'caller=nobody', 'until=2026-01-01T01:00:00Z', 'limit=10000']) {
    const [times] = await interleave([query], rounds, async () => {
      const began = performance.now()
      const { entries } = await (await fetch(`${hub.url}/api/v1/audit?${query}`, { headers: { authorization: `Bearer ${hub.token}` } })).json()
      return { ms: performance.now() - began, entries: entries.length }
    })
    rows.push({ query, entries: String(times[0].entries), ms: median(times.map(({ ms }) => ms)) })
  }
  return rows
}
