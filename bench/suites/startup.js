// Libraries are imported inside the functions that run in workers, so that each process loads only what is being timed.
import { deploy, oursAlone } from '../harness/deploy.js'
import { echoLoop } from '../harness/load.js'
import { LISTEN } from '../harness/loopback.js'
import { payloads } from '../harness/payloads.js'
import { atMost } from '../harness/report.js'
import { interleave, median } from '../harness/rounds.js'

const MB = 1e6
const WARM_UP_CALLS = 100_000
const CALLS = 1_000_000
const READINGS = 4

// Runs `work` with a new process, which ends before the next one is timed.
async function inFreshProcess (scope, name, work) {
  const worker = scope.worker(name)
  const result = await work((...args) => worker.run(import.meta.url, ...args))
  await worker.stop()
  return result
}

async function join ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  let started = 0
  const starts = [
    () => inFreshProcess(scope, 'agent', run => run('startAgent', `agent-${started++}`, invite)),
    () => inFreshProcess(scope, 'libp2p', run => run('startLibp2p'))
  ]
  const [agent, bare] = (await interleave(starts, rounds, start => start()))
    .map(samples => ({ ms: median(samples.map(sample => sample.ms)), 'RSS MB': median(samples.map(sample => sample.rss / MB)) }))
  return {
    title: 'from the start of a process until it is ready',
    rows: [{ process: 'a new agent, joined', ...agent }, { process: 'a bare libp2p node', ...bare }],
    targets: [
      atMost('ms more than libp2p', agent.ms - bare.ms, 400),
      atMost('MB more than libp2p', agent['RSS MB'] - bare['RSS MB'], 40)
    ]
  }
}

async function firstCall ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  let started = 0
  async function meet () {
    const pair = started++
    return inFreshProcess(scope, 'provider', provider => inFreshProcess(scope, 'caller', async caller => {
      await Promise.all([provider('startAgent', `provider-${pair}`, invite), caller('startAgent', `caller-${pair}`, invite)])
      await provider('provideEcho', `echo.${pair}`)
      return caller('timeFirstCall', `echo.${pair}`)
    }))
  }
  const [times] = await interleave([meet], rounds, meet)
  return {
    title: 'lookup, dial, handshake and answer, between two new processes',
    rows: [{ call: 'first', ms: median(times), min: Math.min(...times), max: Math.max(...times) }],
    targets: [atMost('ms for the first call', median(times), 50)]
  }
}

async function cli ({ scope, rounds }, ours) {
  const invite = await ours.startBroker(scope)
  await scope.worker('provider').run(new URL('../harness/deploy.js', import.meta.url).href, 'serve', ours.url, invite)
  const shell = scope.worker('shell')
  const starts = [
    () => shell.run(import.meta.url, 'timeCommand', ['--help'], 'Usage'),
    () => shell.run(import.meta.url, 'timeCommand', ['call', 'echo', '"hello"', '--invite', invite], '"hello"'),
    async () => (await inFreshProcess(scope, 'libp2p', run => run('startLibp2p'))).ms
  ]
  const [help, call, bare] = (await interleave(starts, rounds, start => start())).map(median)
  return {
    title: 'a command from its start to its end',
    rows: [{ process: 'reach --help', ms: help }, { process: 'reach call', ms: call }, { process: 'a bare libp2p node, until it is ready', ms: bare }],
    targets: [atMost('ms for --help', help, 150), atMost('ms that a call takes more than libp2p', call - bare, 500)]
  }
}

async function heap ({ scope }, ours) {
  const { client, server } = await deploy(scope, ours)
  const rows = []
  for (let reading = 0; reading <= READINGS; reading++) {
    await client.run(import.meta.url, 'makeCalls', reading === 0 ? WARM_UP_CALLS : CALLS / READINGS)
    rows.push({
      calls: (reading * CALLS / READINGS).toLocaleString('en-US'),
      'caller MB': await client.run(import.meta.url, 'liveMegabytes'),
      'provider MB': await server.run(import.meta.url, 'liveMegabytes')
    })
  }
  return {
    title: 'heap and buffers after garbage collection',
    rows,
    // Anything kept for each call takes at least a pointer: 8 MB in all.
    targets: ['caller MB', 'provider MB'].map(side => atMost(`growth in ${side}`, rows.at(-1)[side] - rows[0][side], 2))
  }
}

export const cases = { join: oursAlone(join), 'first-call': oursAlone(firstCall), cli: oursAlone(cli), heap: oursAlone(heap) }

/** `performance.now()` counts from the start of the process. */
const footprint = () => ({ ms: performance.now(), rss: process.memoryUsage.rss() })

export async function startAgent (state, name, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  state.agent = await createAgent({ name, invite, listen: LISTEN })
  return footprint()
}

export async function startLibp2p (state) {
  await import('../../dist/protocols/polyfill.js')
  const [{ createLibp2p }, { tcp }, { noise }, { yamux }] = await Promise.all([
    import('libp2p'), import('@libp2p/tcp'), import('@chainsafe/libp2p-noise'), import('@chainsafe/libp2p-yamux')
  ])
  state.node = await createLibp2p({ addresses: { listen: LISTEN }, transports: [tcp()], connectionEncrypters: [noise()], streamMuxers: [yamux()] })
  return footprint()
}

export async function timeCommand (state, args, expected) {
  const [{ execFileSync }, { REACH }] = await Promise.all([import('node:child_process'), import('./mcp.js')])
  const start = performance.now()
  const output = execFileSync(process.execPath, [REACH, ...args], { encoding: 'utf8' })
  if (!output.includes(expected)) { throw new Error(`reach ${args[0]} printed ${output}`) }
  return performance.now() - start
}

export async function provideEcho (state, capability) {
  await state.agent.provide(capability, input => input)
}

export async function timeFirstCall (state, capability) {
  const { perSecond } = await echoLoop(input => state.agent.call(capability, input), [{ id: 0, text: 'hello' }], 1, calls => calls < 1)
  return 1000 / perSecond
}

export async function makeCalls (state, count) {
  await echoLoop(state.client.call, payloads(state, 'small'), 64, calls => calls < count)
}

export function liveMegabytes () {
  // Buffers that the first collection finds dead are only counted as freed by the second.
  globalThis.gc()
  globalThis.gc()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return (heapUsed + arrayBuffers) / MB
}
