import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { HubProcess } from '../harness/fleet.js'
import { atLeast, atMost } from '../harness/report.js'
import { median } from '../harness/rounds.js'
import { databaseKilobytes } from '../soak/gauges.js'

const [PARTS, GAUGES, MCP] = ['../soak/parts.js', '../soak/gauges.js', 'mcp.js'].map(path => new URL(path, import.meta.url).href)
const SAMPLES = 30
const VISIT_PAUSE = 2000
const KILL_PAUSE = 20_000
/** How far the last third may stand above the middle one. */
const SLACK = { 'heap MB': 1.5, handles: 4, 'database kB': 50 }
/** Tasks that ended are kept for 3 days, so their stores grow for that long, by about this much for each. */
const KB_A_TASK = 3

async function deploy (scope) {
  const hub = await new HubProcess(scope, 'hub').start()
  const secondHub = await new HubProcess(scope, 'second-hub').start(await hub.run('invite', { hub: true }))
  const invite = await hub.run('invite')
  const provider = async name => {
    const worker = scope.worker(name)
    await worker.run(PARTS, 'provide', name, invite)
    return worker
  }
  const lasting = { hub: hub.worker, provider: await provider('provider'), gateway: scope.worker('gateway'), caller: scope.worker('caller'), visitors: scope.worker('visitors') }
  let victim = await provider('victim')
  await lasting.caller.run(PARTS, 'startCalling', invite, await lasting.gateway.run(MCP, 'serveGateway', invite))
  const again = async (worker, start) => {
    worker.child.kill('SIGKILL')
    await sleep(2000)
    return start()
  }
  const kills = [async () => { victim = await again(victim, () => provider('victim')) }, () => again(secondHub.worker, () => secondHub.start())]
  return { lasting, kill: turn => kills[turn % kills.length](), visit: turn => lasting.visitors.run(PARTS, 'visit', invite, turn) }
}

// One reading for each line of the table.
async function sample ({ directory }, lasting) {
  const readings = []
  for (const [name, worker] of Object.entries(lasting)) {
    for (const [unit, value] of Object.entries(await worker.run(GAUGES, 'gauge'))) { readings.push({ name, unit, value }) }
  }
  const { tasks } = await lasting.caller.run(PARTS, 'tally')
  for (const name of ['hub', 'second-hub', 'visitor-0', 'caller', 'provider', 'victim']) {
    readings.push({ name, unit: 'database kB', value: await databaseKilobytes(join(directory, name)), due: /hub|visitor/.test(name) ? 0 : tasks * KB_A_TASK })
  }
  return readings
}

function judge (samples) {
  const third = (number, line, field) => median(samples.slice(number * samples.length / 3, (number + 1) * samples.length / 3).map(readings => readings[line][field] ?? 0))
  return samples[0].map(({ name, unit }, line) => {
    const [first, middle, last] = [0, 1, 2].map(number => third(number, line, 'value'))
    const reading = `${name}, ${unit}`
    return { row: { reading, 'first third': first, middle, last }, target: atMost(`rise in ${reading}`, last - middle, SLACK[unit] + third(2, line, 'due') - third(1, line, 'due')) }
  })
}

async function soak ({ scope, minutes }) {
  const { lasting, kill, visit } = await deploy(scope)
  const [began, samples] = [performance.now(), []]
  const sampleIsDue = () => performance.now() - began >= (samples.length + 1) * minutes * 60_000 / SAMPLES
  const goesOn = () => performance.now() - began < minutes * 60_000 || samples.length < 3
  let [kills, visits] = [0, 0]
  async function killing () {
    for (await sleep(KILL_PAUSE); goesOn(); await sleep(KILL_PAUSE)) { await kill(kills++) }
  }
  // A worker does one thing at a time, so samples are taken between visits.
  async function visiting () {
    while (goesOn()) {
      await visit(visits++)
      await sleep(VISIT_PAUSE)
      if (!sampleIsDue()) { continue }
      samples.push(await sample(scope, lasting))
      process.stderr.write(`soak: after ${Math.round((performance.now() - began) / 1000)} s: ${samples.at(-1).map(({ name, unit, value }) => `${name} ${unit} ${Number(value.toFixed(1))}`).join(', ')}\n`)
    }
  }
  await Promise.all([killing(), visiting()])
  const { started, answered, wrong } = await lasting.caller.run(PARTS, 'tally')
  const lines = judge(samples)
  return {
    title: `${minutes} minutes, with ${started} requests, ${visits} agents that came and went, and ${kills} kills of a provider or a hub`,
    rows: lines.map(({ row }) => row),
    targets: [...lines.map(({ target }) => target), atMost('wrong answers', wrong, 0), atLeast('% of requests answered', 100 * answered / started, 99)]
  }
}

export const cases = { churn: oursAlone(soak) }
