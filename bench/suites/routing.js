import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { LISTEN } from '../harness/loopback.js'
import { atMost } from '../harness/report.js'
import { interleave, median, percentile } from '../harness/rounds.js'

const WORK = [5, 5, 5, 50]
const CALLS = 400
const CHOICES = 10_000
const CROWD = 1000

const library = path => import(`../../dist/${path}.js`)

async function slow ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  await scope.worker('providers').run(import.meta.url, 'provideAll', invite)
  const client = scope.worker('caller')
  const entrants = [1, 16].flatMap(inFlight => ['round robin', 'agent-reach'].map(way => ({ way, inFlight })))
  const results = await interleave(entrants, Math.min(rounds, 3), (entrant, { warmUp }) => client.run(import.meta.url, 'callAll', invite, entrant, warmUp ? 20 : CALLS / (entrant.inFlight === 1 ? 4 : 1)))
  const rows = results.map((samples, index) => ({
    choice: `${entrants[index].way}, ${entrants[index].inFlight} in flight`,
    'p50 ms': median(samples.map(median)),
    'p95 ms': median(samples.map(times => percentile(times, 95)))
  }))
  return {
    title: 'four providers, one of them ten times slower, and a caller that starts knowing nothing',
    rows,
    targets: [1, 3].map(index => atMost(`p95 ms, ${rows[index].choice}`, rows[index]['p95 ms'], rows[index - 1]['p95 ms'] / 2))
  }
}

async function choice ({ scope, rounds }) {
  const worker = scope.worker('router')
  const entrants = [
    { label: 'any provider' },
    { label: 'where, an object that 1 in 10 match', wanted: { where: { zone: 3 } } },
    { label: 'where, CEL that 1 matches, and a version', wanted: { where: 'number == 0 && zone < 5', version: '^1' } },
    { label: 'where, CEL on metrics', wanted: { where: 'latency < 100' } },
    { label: 'where, CEL on metrics and an attribute that 1 has', wanted: { where: 'latency < 100 && number == 7' } },
    { label: 'a live session', sessions: 100 },
    { label: 'a new session', sessions: Number.MAX_SAFE_INTEGER }
  ]
  const results = await interleave(entrants, rounds, entrant => worker.run(import.meta.url, 'choose', entrant))
  const rows = results.map((samples, index) => ({ call: entrants[index].label, µs: median(samples) }))
  return { title: `all that the router does for a warm call among ${CROWD} providers, with no network`, rows, targets: rows.map(row => atMost(`µs, ${row.call}`, row.µs, 20)) }
}

export const cases = { slow: oursAlone(slow), choice: oursAlone(choice) }

export async function provideAll (state, invite) {
  const { createAgent } = await library('node/index')
  for (const ms of WORK) { await (await createAgent({ name: 'provider', invite, listen: LISTEN })).provide('work', () => sleep(ms)) }
}

export async function callAll (state, invite, { way, inFlight }, calls) {
  const agent = await (await library('node/index')).createAgent({ name: 'caller', invite, listen: LISTEN, dataDir: false })
  const providers = await agent.find('work')
  const times = []
  let sent = 0
  await Promise.all(Array.from({ length: inFlight }, async () => {
    while (sent++ < calls) {
      const began = performance.now()
      await agent.call('work', null, way === 'round robin' ? { to: providers[sent % providers.length].id } : undefined)
      times.push(performance.now() - began)
    }
  }))
  await agent.stop()
  return times
}

// The real router and cache. The cards are made up, and a call is answered as it is sent.
async function crowdedRouter () {
  const [{ Router }, { Policy }, { Adapters }, { Cache }, { Events }, { systemPlatform }, { Telemetry }] = await Promise.all(
    ['node/routing/router', 'node/policy/policy', 'node/routing/adapters', 'node/discovery/cache', 'protocols/events', 'node/platform/system', 'node/telemetry/telemetry'].map(library)
  )
  const { clock, random } = systemPlatform()
  const [events, tenant, links] = [new Events(), () => 'default', new Map()]
  const cache = new Cache({ clock, events, tenant, inUse: () => true })
  cache.addRoster('default', 'work').looked = true
  for (let number = 0; number < CROWD; number++) {
    const [id, capability] = [random.bytes(26).toString('hex'), { name: 'work', version: '1.2.0', weight: 1 + number % 3, attributes: { number, zone: number % 10 } }]
    cache.learn({ id, seq: 1, credential: { id, name: 'provider', tenant: 'default' }, allowedTenants: [], capabilities: new Map([['work', capability]]) }, 'online', 0)
    links.set(id, { isHealthy: true, inContact: true, isLeaving: false })
  }
  const self = { tenant: tenant() }
  const caller = { link: id => links.get(id), send: call => { call.request.route.ended(call) } }
  const { made } = new Telemetry({ name: 'caller', platform: { clock, random }, events, member: { paths: { best: () => undefined } } })
  return { clock, router: new Router({ caller, events, clock, random, made, adapters: new Adapters('caller', []), policy: { current: new Policy(0, []) }, self: () => self }, cache) }
}

export async function choose (state, { wanted = {}, sessions }) {
  const { router, clock } = state.routing ??= await crowdedRouter()
  const fail = why => { throw new Error(why.message) }
  const announce = () => true
  const began = performance.now()
  for (let count = 0; count < CHOICES; count++) {
    state.calls = (state.calls ?? 0) + 1
    const route = router.route('work', wanted, sessions === undefined ? undefined : `session-${state.calls % sessions}`)
    route.start({ request: { route, flags: 0 }, startedAt: clock.monotonic(), received: 0, providerLoad: 0, announce, fail })
  }
  return (performance.now() - began) * 1000 / CHOICES
}
