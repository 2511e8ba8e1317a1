import { deploy, oursAlone } from '../harness/deploy.js'
import { HOST, LISTEN } from '../harness/loopback.js'
import { atLeast, atMost } from '../harness/report.js'
import { interleave, median } from '../harness/rounds.js'

const RULES = 1000
const CALLS = new URL('calls.js', import.meta.url).href
const ECHO = { action: 'allow', capabilities: 'echo' }

// Rules of every kind. Most are about the caller, and those that decide come last.
export function policyOf (count, last = ECHO, quotas = undefined) {
  const rules = Array.from({ length: count - 2 }, (_, index) => [
    { action: 'allow', caller: `agent-${index}`, capabilities: ['echo', `team${index}.*`] },
    { action: 'deny', capabilities: `*.admin${index}` },
    { action: 'allow', capabilities: `order${index}.*`, condition: `input.amount < ${index}` },
    { action: 'deny', role: `role-${index}`, provide: '*', publish: `topic${index}.>` }
  ][index % 4])
  return { policies: [{ tenant: 'default', rules: [...rules, { action: 'allow', provide: '*' }, last], quotas }] }
}

const POLICIES = {
  'no policy': undefined,
  '1,000 rules': policyOf(RULES, ECHO),
  'and a quota': policyOf(RULES, ECHO, [{ rate: 1e9 }]),
  'and a condition on the input': policyOf(RULES, { ...ECHO, condition: 'input.id >= 0' })
}

export const cases = {
  calls: oursAlone(async ({ scope, rounds }, ours) => {
    const labels = Object.keys(POLICIES)
    const deployed = await Promise.all(labels.map((label, index) => deploy(scope, {
      ...ours, name: `policy-${index}`, startBroker: () => scope.worker(`policy-${index}.hub`).run(import.meta.url, 'runHub', label)
    })))
    const samples = await interleave(deployed, rounds, ({ client }, { warmUp }) => client.run(CALLS, 'callRate', warmUp ? 1000 : 250, 'small', 64))
    const rates = samples.map(median)
    // Each round is set against its own, since the machine's speed drifts by more than the effect.
    const ratios = samples.map(own => median(own.map((rate, round) => rate / samples[0][round])))
    return {
      title: 'about 250 B, 64 in flight, under a policy',
      rows: labels.map((policy, index) => ({ policy, 'calls/s': rates[index], min: Math.min(...samples[index]), max: Math.max(...samples[index]), 'this / none': ratios[index] })),
      targets: [atLeast('calls/s, 1,000 rules / no policy', ratios[1], 0.95)]
    }
  }),
  change: oursAlone(async ({ scope, rounds }) => {
    const times = await scope.worker('policy-change').run(import.meta.url, 'timeChanges', rounds)
    return {
      title: '1,000 rules, from applyPolicy until 20 agents in the hub\'s process have them in force',
      rows: [{ 'p50 ms': median(times), 'max ms': Math.max(...times) }],
      targets: [atMost('ms for a change', Math.max(...times), 1000)]
    }
  })
}

export async function hubWith (policy) {
  const { createHub } = await import('../../dist/bootstrap/index.js')
  return createHub({ listen: LISTEN, http: { host: HOST, port: 0 }, dataDir: false, policy })
}

export async function runHub (state, label) {
  return (await hubWith(POLICIES[label])).invite()
}

export async function timeChanges (state, rounds) {
  const [hub, { createAgent }] = [await hubWith(), await import('../../dist/node/index.js')]
  const invite = await hub.invite()
  const agents = await Promise.all(Array.from({ length: 20 }, () => createAgent({ name: 'member', invite, listen: LISTEN })))
  const times = []
  for (let round = 0; round < rounds; round++) {
    const heard = agents.map(agent => new Promise(resolve => agent.on('policy', resolve)))
    const began = performance.now()
    await Promise.all([hub.applyPolicy(policyOf(RULES, { ...ECHO, name: `round-${round}` })), ...heard])
    times.push(performance.now() - began)
  }
  return times
}
