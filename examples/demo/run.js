/* eslint-disable no-console */
// Starts a hub and three agents, each a process of its own, on loopback and with state that is thrown away.
// With --stay it starts a busier network instead, and keeps that up for the console.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'

const REACH = '../../dist/cli/reach.js'

const { values: { stay } } = parseArgs({ options: { stay: { type: 'boolean' } } })

const home = mkdtempSync(join(tmpdir(), 'reach-demo-'))
// The user's own settings would lead the demo's processes into another network.
const env = { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('REACH_'))), REACH_HOME: home }
const started = []
const interrupted = new AbortController()

function start (script, args, stdio) {
  interrupted.signal.throwIfAborted()
  const child = spawn(process.execPath, [fileURLToPath(new URL(script, import.meta.url)), ...args], { env, stdio })
  const ended = once(child, 'exit')
  started.push({ child, ended })
  return { child, ended }
}

async function unlessEnded ({ child, ended }, work) {
  return Promise.race([work, ended.then(() => { throw new Error(`process ${child.pid} ended early`) })])
}

async function succeeded ({ child, ended }) {
  const [code] = await ended
  if (code !== 0) { throw new Error(`process ${child.pid} failed`) }
}

async function startHub (...flags) {
  const hub = start(REACH, ['hub', '--listen', '/ip4/127.0.0.1/tcp/0', '--http-port', '0', '--json', ...flags], ['ignore', 'pipe', 'ignore'])
  const [line] = await unlessEnded(hub, once(createInterface(hub.child.stdout), 'line'))
  console.log(`hub: process ${hub.child.pid}, on ${JSON.parse(line).addresses[0]}`)
}

async function startProvider (name) {
  const provider = start('weather.js', [name], ['ignore', 'inherit', 'inherit', 'ipc'])
  await unlessEnded(provider, once(provider.child, 'message'))
  console.log(`${name}: process ${provider.child.pid}, provides weather.query, weather.describe and weather.simulate`)
  return { name, ...provider }
}

async function demo () {
  console.log('1. A hub and two providers start\n')
  await startHub()
  const providers = await Promise.all(['weather-east', 'weather-west'].map(startProvider))

  const planner = start('planner.js', [], ['ignore', 'inherit', 'inherit', 'ipc'])
  planner.child.once('message', ({ busy }) => {
    const { child } = providers.find(({ name }) => name === busy)
    console.log(`demo: kill -9 ${child.pid} (${busy}), in the middle of the call`)
    child.kill('SIGKILL')
  })
  await succeeded(planner)

  console.log('\n6. The same network from a shell\n')
  for (const args of [['agents', 'list'], ['call', 'weather.query', '{"city":"Oslo"}']]) {
    console.log(`$ reach ${args.join(' ').replace(/\{.*/, "'$&'")}`)
    await succeeded(start(REACH, args, ['ignore', 'inherit', 'inherit']))
  }
  console.log('\nDone. The agents are in examples/demo/. `npm run demo -- --stay` keeps a network up, with its console.')
}

async function stayUp () {
  await startHub('--policy', fileURLToPath(new URL('policy.yaml', import.meta.url)))
  const travel = start('travel.js', [], ['ignore', 'inherit', 'inherit', 'ipc'])
  await unlessEnded(travel, once(travel.child, 'message'))
  console.log(`travel: process ${travel.child.pid}, twelve agents that call each other\n\nOpen the console:\n`)
  await succeeded(start(REACH, ['console'], ['ignore', 'inherit', 'inherit']))
  console.log(`\nThe link works once. For another, or for any other command, run here: REACH_HOME=${home} npx reach console\nCtrl-C stops it all.`)
  await unlessEnded(travel, new Promise(() => {}))
}

for (const signal of ['SIGINT', 'SIGTERM']) { process.on(signal, () => { interrupted.abort() }) }
// A reader that has had enough, such as `head`, must not cost the clean-up.
process.stdout.on('error', () => { interrupted.abort() })

try {
  await Promise.race([stay ? stayUp() : demo(), once(interrupted.signal, 'abort').then(() => { if (!stay) { throw new Error('it was interrupted') } })])
} catch (err) {
  console.error(`The demo did not finish: ${err.message}.`)
  process.exitCode = 1
} finally {
  for (const { child, ended } of started.toReversed()) {
    child.kill()
    await ended
  }
  rmSync(home, { recursive: true, force: true })
}
