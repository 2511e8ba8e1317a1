import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { Crowd, HubProcess } from '../harness/fleet.js'
import { LISTEN } from '../harness/loopback.js'
import { atMost } from '../harness/report.js'

const MB = 1e6
/** Long enough for the DHT records of a small network to have been placed. */
const SETTLE = 8000
const HEARTBEAT = 20_000
const LOOKUPS = 2000

async function failover ({ scope }) {
  const size = 100
  const first = await new HubProcess(scope, 'first').start()
  const second = await new HubProcess(scope, 'second').start(await first.run('invite', { hub: true }))
  // Only its issuer redeems a limited invite, so every agent starts on the hub that will die.
  const crowd = await new Crowd(scope, await first.run('invite', { uses: size })).growTo(size)
  const [agents] = crowd.workers
  await sleep(SETTLE)
  await agents.run(import.meta.url, 'startCalling')
  const moving = (await first.run('status')).joined
  const killedAt = Date.now()
  first.kill()
  const ms = (await second.run('joinedBy', size, 60_000) ?? Infinity) - killedAt
  const { calls, failed } = await agents.run(import.meta.url, 'stopCalling')
  const { away } = await second.run('status')
  return {
    title: `one of two hubs is killed under ${size} agents, while each calls another ten times a second`,
    rows: [{ hub: 'killed', 'agents on it': String(moving), 'ms until all had moved': ms, calls: String(calls), failed: String(failed), 'shown as away': String(away) }],
    targets: [atMost('ms to fail over', ms, 2000), atMost('failed calls', failed, 0), atMost('agents shown as away', away, 0)]
  }
}

async function upkeep ({ scope }) {
  const crowds = []
  // The largest starts first, so that the small ones are not waited for.
  for (const size of [1000, 100, 15]) {
    const hub = await new HubProcess(scope, `hub-${size}`).start()
    crowds.unshift(await new Crowd(scope, await hub.run('invite'), `agents-${size}`).growTo(size))
  }
  // An agent's first heartbeat comes 16 to 24 s after its start, and an earlier window would have too few.
  await sleep(HEARTBEAT / 2)
  const window = 2 * HEARTBEAT
  const before = await Promise.all(crowds.map(crowd => crowd.bytes()))
  await sleep(window)
  const rates = await Promise.all(crowds.map(async (crowd, index) => (await crowd.bytes() - before[index]) / crowd.size / (window / 1000)))
  return {
    title: 'idle TCP payload for each agent, both ways',
    rows: crowds.map(({ size }, index) => ({ agents: String(size), 'bytes a second': rates[index] })),
    targets: [atMost('bytes a second', Math.max(...rates), 50), atMost('times as much at 1,000 as at 15', rates[2] / rates[0], 1.2)]
  }
}

const scale = sizes => async ({ scope }) => {
  const hub = await new HubProcess(scope, 'hub').start()
  const invite = await hub.run('invite')
  const [crowd, seeker, rows] = [new Crowd(scope, invite), scope.worker('seeker'), []]
  await seeker.run(import.meta.url, 'startSeeker', invite)
  for (const size of sizes) {
    const [from, empty] = [crowd.size, await hub.run('usage')]
    await crowd.growTo(size)
    const full = await hub.run('usage')
    await sleep(HEARTBEAT / 2)
    const before = await hub.run('usage')
    await sleep(HEARTBEAT)
    const after = await hub.run('usage')
    process.stderr.write(`hubs: ${size} members joined in ${Math.round((full.at - empty.at) / 1000)} s\n`)
    const [median, p99] = await seeker.run(import.meta.url, 'timeLookups', size)
    rows.push({
      members: size.toLocaleString('en-US'),
      'CPU ms a newcomer': (full.cpu - empty.cpu) / (size - from),
      'idle % of a core': 100 * (after.cpu - before.cpu) / (after.at - before.at),
      'RSS MB': after.rss / MB,
      'lookup ms': median,
      p99
    })
  }
  const last = rows.at(-1)
  const lost = (await hub.run('status')).away
  hub.kill()
  await hub.worker.stop()
  const restartedAt = Date.now()
  await hub.start()
  last['s until all are back'] = ((await hub.run('joinedBy', crowd.size + 1, 170_000) ?? Infinity) - restartedAt) / 1000
  const away = lost + (await hub.run('status')).away
  return {
    title: 'one hub, whose members are whole agents; then it is killed and started again',
    rows,
    targets: [
      atMost('idle % of a core', last['idle % of a core'], 10),
      atMost('RSS MB', last['RSS MB'], 1500),
      atMost('ms for a lookup at p99', Math.max(...rows.map(row => row.p99)), 10),
      atMost('s until all are back', last['s until all are back'], 170),
      atMost('members shown as away', away, 0)
    ]
  }
}

export const cases = { failover: oursAlone(failover), upkeep: oursAlone(upkeep), scale: oursAlone(scale([100, 1000])), 'scale-10000': oursAlone(scale([10_000])) }

export async function startCalling (state) {
  const target = ({ name }) => `work.${Number(name.split('-')[1]) ^ 1}`
  await Promise.all(state.agents.map(agent => agent.call(target(agent), 0)))
  state.tally = { calls: 0, failed: 0, running: true }
  state.loops = state.agents.map(async (agent, index) => {
    for (await sleep(index); state.tally.running; await sleep(100)) {
      state.tally.calls++
      await agent.call(target(agent), 0).catch(() => state.tally.failed++)
    }
  })
}

export async function stopCalling (state) {
  await sleep(1000)
  state.tally.running = false
  await Promise.all(state.loops)
  return state.tally
}

export async function startSeeker (state, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  state.agent = await createAgent({ name: 'seeker', invite, listen: LISTEN, dataDir: false })
}

// `find` asks the hub every time, and checks the card that it gets.
export async function timeLookups (state, size) {
  const times = []
  for (let count = 0; count < LOOKUPS; count++) {
    const start = performance.now()
    const found = await state.agent.find(`work.${Math.floor(Math.random() * size)}`)
    times.push(performance.now() - start)
    if (found.length !== 1) { throw new Error(`a lookup found ${found.length} providers`) }
  }
  times.sort((a, b) => a - b)
  return [times[LOOKUPS / 2], times[LOOKUPS * 0.99]]
}
