import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { Crowd, HubProcess, LIGHT } from '../harness/fleet.js'
import { LISTEN } from '../harness/loopback.js'
import { atMost } from '../harness/report.js'

const MB = 1e6
/** Long enough for the DHT records of a small network to have been placed. */
const SETTLE = 8000
const HEARTBEAT = 20_000
/** A large hub collects its whole heap about every 100 s, which a shorter window would miss, or count several times over. */
const IDLE = 6 * HEARTBEAT
const LOOKUPS = 2000
const RETURN = 170_000
const PROGRESS = 10_000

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

// Adds figures to a network's row, and prints them at once, since the case is long.
function note ({ row }, figures) {
  Object.assign(row, figures)
  process.stderr.write(`hubs: ${row.members} members: ${Object.entries(figures).map(([name, value]) => `${name} ${value.toFixed(2)}`).join(', ')}\n`)
}

async function populate (scope, size) {
  const hub = await new HubProcess(scope, `hub-${size}`).start()
  const invite = await hub.run('invite')
  const network = { size, hub, seeker: scope.worker(`seeker-${size}`), row: { members: size.toLocaleString('en-US') } }
  await network.seeker.run(import.meta.url, 'startSeeker', invite)
  const empty = await hub.run('usage')
  await new Crowd(scope, invite, `members-${size}`, LIGHT).growTo(size)
  const full = await hub.run('usage')
  note(network, { 's to join': (full.at - empty.at) / 1000, 'CPU ms a newcomer': (full.cpu - empty.cpu) / size })
  return network
}

async function watchUsage (network, phase, window) {
  const before = await network.hub.run('usage')
  await sleep(window)
  const after = await network.hub.run('usage')
  note(network, { [`${phase} % of a core`]: 100 * (after.cpu - before.cpu) / (after.at - before.at), 'RSS MB': Math.max(network.row['RSS MB'] ?? 0, after.rss / MB) })
}

async function restart (network) {
  const { hub, size } = network
  const lost = (await hub.run('status')).away
  hub.kill()
  await hub.worker.stop()
  const restartedAt = Date.now()
  await hub.start()
  let backAt = null
  while (Date.now() - restartedAt < RETURN && (backAt = await hub.run('joinedBy', size + 1, PROGRESS)) === null) {
    process.stderr.write(`hubs: ${(await hub.run('status')).joined} are back after ${Math.round((Date.now() - restartedAt) / 1000)} s\n`)
  }
  note(network, { 's until all are back': ((backAt ?? Infinity) - restartedAt) / 1000, 'RSS MB then': (await hub.run('usage')).rss / MB, 'shown as away': lost + (await hub.run('status')).away })
}

// Each size has a hub of its own, so that they can share the wait for an idle heartbeat. All that is busy takes turns.
const scale = sizes => async ({ scope }) => {
  const networks = []
  for (const size of sizes) { networks.push(await populate(scope, size)) }
  // After such growth the hub lengthens its list of DHT servers, which every member fetches at its next heartbeat.
  for (const [phase, window] of [['settling', 3 * HEARTBEAT], ['idle', IDLE]]) {
    await Promise.all(networks.map(network => watchUsage(network, phase, window)))
  }
  for (const network of networks) { note(network, await network.seeker.run(import.meta.url, 'timeLookups', network.size)) }
  for (const network of networks) { await restart(network) }
  const rows = networks.map(({ row }) => row)
  const worst = (figure, limit, name = figure) => atMost(name, Math.max(...rows.map(row => row[figure])), limit)
  return {
    title: 'one hub with light members; then it is killed and started again',
    rows,
    targets: [
      worst('idle % of a core', 10),
      worst('RSS MB', 1500),
      worst('p99', 10, 'ms for a lookup at p99'),
      worst('s until all are back', RETURN / 1000),
      worst('shown as away', 0, 'members shown as away')
    ]
  }
}

export const cases = { failover: oursAlone(failover), upkeep: oursAlone(upkeep), scale: oursAlone(scale([100, 1000])), 'scale-10000': oursAlone(scale([100, 1000, 10_000])) }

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
  return { 'lookup ms': times[LOOKUPS / 2], p99: times[LOOKUPS * 0.99] }
}
