import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { atMost } from '../harness/report.js'
import { median } from '../harness/rounds.js'

const ROUNDS = 2
/** Slow, as a model is. With quick answers the first unanswered call would already tip the balance by load. */
const HANDLER = 3000
const PACE = 5

// One of two providers gets `signal` while a caller makes 200 calls a second, none of them idempotent.
async function lose (scope, invite, signal, watchFor, round) {
  const [caller, survivor, victim] = ['caller', 'survivor', 'victim'].map(name => scope.worker(`${name}-${signal}-${round}`))
  const capability = `work.${signal}.${round}`
  await Promise.all([survivor, victim].map(worker => worker.run(import.meta.url, 'provide', invite, capability)))
  await caller.run(import.meta.url, 'startCalling', invite, capability)
  await sleep(500)
  const lostAt = Date.now()
  victim.child.kill(signal)
  await sleep(watchFor)
  const { lastStray, unlisted } = await caller.run(import.meta.url, 'stopCalling')
  victim.child.kill('SIGKILL')
  await Promise.all([caller, survivor, victim].map(worker => worker.stop()))
  return { calls: Math.max(0, lastStray - lostAt), find: (unlisted ?? Infinity) - lostAt }
}

async function death ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  const [killed, frozen] = [[], []]
  for (let round = 0; round < Math.min(rounds, ROUNDS); round++) {
    killed.push(await lose(scope, invite, 'SIGKILL', 1500, round))
    frozen.push(await lose(scope, invite, 'SIGSTOP', 6000, round))
  }
  const [afterKill, afterFreeze] = [killed.map(({ calls, find }) => Math.max(calls, find)), frozen.map(({ calls }) => calls)]
  return {
    title: 'how long one of two providers is still chosen after it is lost',
    rows: [['killed', afterKill], ['frozen, with its sockets open', afterFreeze]].map(([provider, times]) => ({ provider, ms: median(times), max: Math.max(...times) })),
    targets: [atMost('ms after a kill', Math.max(...afterKill), 1000), atMost('ms after silence', Math.max(...afterFreeze), 5000)]
  }
}

export const cases = { chosen: oursAlone(death) }

async function startAgent (name, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  return createAgent({ name, invite, listen: LISTEN, dataDir: false })
}

export async function provide (state, invite, capability) {
  state.agent = await startAgent('provider', invite)
  await state.agent.provide(capability, () => sleep(HANDLER))
}

// A stray is a call that the lost provider was chosen for: it failed, had to move, or is still unanswered.
export async function startCalling (state, invite, capability) {
  const agent = await startAgent('caller', invite)
  await Promise.all(Array.from({ length: 20 }, () => agent.call(capability)))
  state.strays = new Map()
  const moved = new Set()
  agent.on('call:start', ({ call }) => state.strays.set(call, Date.now()))
  agent.on('call:moved', ({ call }) => moved.add(call))
  agent.on('call:end', ({ call, error }) => { if (error === undefined && !moved.has(call)) { state.strays.delete(call) } })
  state.timer = setInterval(() => {
    agent.call(capability).catch(() => {})
    agent.find(capability).then(found => { if (found.length < 2) { state.unlisted ??= Date.now() } })
  }, PACE)
}

export async function stopCalling (state) {
  clearInterval(state.timer)
  await sleep(HANDLER + 300)
  return { lastStray: Math.max(0, ...state.strays.values()), unlisted: state.unlisted }
}
