import { once } from 'node:events'
import net from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { Crowd, HubProcess, LIGHT } from '../harness/fleet.js'
import { HOST, LISTEN } from '../harness/loopback.js'
import { atMost } from '../harness/report.js'

/** Loopback too, on Linux. The members come from `HOST`. */
const FLOOD_FROM = '127.0.0.2'
const WINDOW = 4000
const MEMBERS = 100
const CROWD = 500
const PATIENCE = 3000
/** How many connections each kind of flood keeps open. */
const FLOODS = { none: 0, silent: 2000, handshakes: 500, invites: 100 }

async function startFloodFrom (scope, hub, kind) {
  const worker = scope.worker(`flood-${kind}`)
  await worker.run(import.meta.url, 'startFlood', kind, await hub.run('invite'))
  return worker
}

const flood = kind => async ({ scope }) => {
  const hub = await new HubProcess(scope, 'hub').start()
  const [invite, seeker] = [await hub.run('invite'), scope.worker('seeker')]
  await Promise.all([new Crowd(scope, invite, 'members', LIGHT).growTo(MEMBERS), seeker.run(import.meta.url, 'startSeeker', invite)])
  const flooder = await startFloodFrom(scope, hub, kind)
  const before = await hub.run('usage')
  const figures = await seeker.run(import.meta.url, 'lookUpAndEnrol')
  const after = await hub.run('usage')
  return {
    title: `the first ${WINDOW / 1000} s of a flood from one address, while a member looks up and newcomers enrol from another`,
    rows: [{ flood: kind, 'tries a second': await flooder.run(import.meta.url, 'stopFlood'), 'hub, % of a core': 100 * (after.cpu - before.cpu) / (after.at - before.at), ...figures }],
    targets: [atMost('failed lookups and enrolments', Number(figures.failed), 0), atMost('ms for the slowest enrolment', figures.slowest, PATIENCE)]
  }
}

async function crowd ({ scope }) {
  const rows = []
  for (const kind of ['none', 'handshakes']) {
    const hub = await new HubProcess(scope, `hub-${kind}`).start()
    const flooder = await startFloodFrom(scope, hub, kind)
    const before = await hub.run('usage')
    const members = await new Crowd(scope, await hub.run('invite'), `members-${kind}`, LIGHT).growTo(CROWD)
    rows.push({ flood: kind, joined: String((await hub.run('status')).joined), seconds: ((await hub.run('usage')).at - before.at) / 1000 })
    await Promise.all([flooder, ...members.workers, hub.worker].map(worker => worker.stop()))
  }
  return { title: `${CROWD} members enrol from one address`, rows, targets: [atMost('members left out', CROWD - Math.min(...rows.map(({ joined }) => Number(joined))), 0)] }
}

export const cases = { ...Object.fromEntries(Object.keys(FLOODS).map(kind => [kind, oursAlone(flood(kind))])), crowd: oursAlone(crowd) }

export async function startFlood (state, kind, text) {
  await import('../../dist/protocols/polyfill.js')
  const [{ BareConnection, encrypterFor }, { TcpSocket }, { systemPlatform }, { ENROLMENT }, { readInvite, writeInvite }, { SigningKey }] = await Promise.all([
    '../harness/bare-connection.js', '../../dist/node/platform/tcp-network.js', '../../dist/node/platform/system.js',
    '../../dist/protocols/membership/enrolment.js', '../../dist/protocols/membership/invite.js', '../../dist/protocols/signing.js'
  ].map(path => import(path)))
  const { random } = systemPlatform()
  const [invite, key] = [readInvite(text), new SigningKey(random.bytes(32))]
  // It is well formed and well signed, so that the hub has to check it.
  const request = { invite: writeInvite(invite, key), name: 'stranger' }
  const [encrypter, port, until] = [encrypterFor(key, random), Number(invite.hubs[0].addresses[0].split('/')[4]), Date.now() + 10 * WINDOW]
  Object.assign(state, { tries: 0, since: Date.now() })

  async function pester (socket) {
    await once(socket, 'connect')
    if (kind === 'silent') { return once(socket.resume(), 'close') }
    const connection = await BareConnection.upgrade(new TcpSocket(socket), { direction: 'outbound', encrypter, handlers: {}, signal: AbortSignal.timeout(PATIENCE) })
    if (kind !== 'invites') { return }
    for (; Date.now() < until; state.tries++) {
      await ENROLMENT.ask(connection, request, AbortSignal.timeout(PATIENCE)).catch(err => { if (err.code !== 'DENIED') { throw err } })
    }
  }

  state.loops = Array.from({ length: FLOODS[kind] }, async () => {
    while (Date.now() < until) {
      const socket = net.connect({ host: HOST, port, localAddress: FLOOD_FROM, noDelay: true }).on('error', () => {})
      state.tries++
      await pester(socket).catch(() => {})
      socket.destroy()
    }
  })
}

export const stopFlood = ({ tries, since }) => tries / (Date.now() - since) * 1000

export async function startSeeker (state, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  state.start = name => createAgent({ name, invite, listen: LISTEN, dataDir: false })
  state.agent = await state.start('seeker')
}

export async function lookUpAndEnrol ({ agent, start }) {
  const end = Date.now() + WINDOW
  const failures = []
  async function repeat (pause, work) {
    const times = []
    for (; Date.now() < end; await sleep(pause)) {
      const began = performance.now()
      await work(times.length).catch(err => failures.push(err))
      times.push(performance.now() - began)
    }
    return times.sort((a, b) => a - b)
  }
  const [lookups, enrolments] = await Promise.all([
    repeat(10, async count => { if ((await agent.find(`work.${count % MEMBERS}`)).length !== 1) { throw new Error('not found') } }),
    repeat(100, () => start('newcomer'))
  ])
  const at = (times, share) => times[Math.floor(times.length * share)]
  return { 'lookup ms': at(lookups, 0.5), p99: at(lookups, 0.99), 'enrolment ms': at(enrolments, 0.5), slowest: enrolments.at(-1), failed: String(failures.length) }
}
