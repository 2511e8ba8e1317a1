// Each load runs with its hub and all its agents in one process, whose CPU time and live memory are then all that the job takes.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { oursAlone } from '../harness/deploy.js'
import { addLightMembers } from '../harness/fleet.js'
import { echoLoop } from '../harness/load.js'
import { payloads } from '../harness/payloads.js'
import { atMost } from '../harness/report.js'
import { join } from '../matrix/providers.js'
import { hubWith, policyOf } from './policy.js'
import { liveMegabytes } from './startup.js'
import { fill } from './tasks.js'

/** For each unit, at ten times the number. Work that grows with the square would show 10. */
const MOST = 2
/** Less memory than this in all is within the noise of a collection. */
const NOISE_MB = 1
/** Longer than the wait before DHT records are placed. A process that takes under a tenth of this is idle. */
const LULL = 1200
const MESSAGES = 100

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)))

// Counts down to the moment that `done` resolves.
function countdown (count) {
  const { promise, resolve } = Promise.withResolvers()
  return { done: promise, tick () { if (--count === 0) { resolve() } } }
}

const capabilities = provideAll => async ({ caller, provider }, count) => {
  await provideAll(count, index => provider.provide(`work.${index}`, { description: `Does the work of desk ${index}` }, () => index))
  return async () => {
    assert.equal((await caller.capabilities()).length, count)
    for (let index = 0; index < count; index++) { assert.equal(await caller.call(`work.${index}`), index) }
  }
}

// Each builds up `count` units, whose memory is then read, and resolves to the work that uses them.
const LOADS = {
  agents: [100, async ({ state, invite, caller }, count) => {
    await addLightMembers(state, invite, 0, count)
    return async () => { for (let index = 0; index < count; index++) { assert.equal((await caller.find(`work.${index}`)).length, 1) } }
  }],
  capabilities: [100, capabilities(times)],
  'capabilities-in-turn': [100, capabilities(async (count, provide) => { for (let index = 0; index < count; index++) { await provide(index) } })],
  calls: [1500, async ({ caller, provider }, count) => {
    const [arrived, released] = [countdown(count), countdown(1)]
    await provider.provide('hold', { concurrency: count }, input => { arrived.tick(); return released.done.then(() => input) })
    const answers = times(count, async index => { assert.equal(await caller.call('hold', index), index) })
    await Promise.race([arrived.done, answers])
    return () => { released.tick(); return answers }
  }],
  tasks: [2000, async ({ state, caller, provider }, count) => {
    await fill(Object.assign(state, { agent: caller }), count)
    const ran = countdown(count)
    return () => Promise.all([ran.done, provider.provide('later', ran.tick)])
  }],
  subscribers: [15, async ({ start, caller }, count) => {
    const heard = countdown(count * MESSAGES)
    for (let index = 0; index < count; index++) { await (await start(`subscriber-${index}`)).subscribe('news', heard.tick) }
    return () => Promise.all([heard.done, times(MESSAGES, index => caller.publish('news', index))])
  }],
  rules: [500, async ({ state, hub, caller, provider }, count) => {
    await provider.provide('echo', input => input)
    await Promise.all([hub.applyPolicy(policyOf(count)), ...[caller, provider].map(agent => new Promise(resolve => agent.on('policy', resolve)))])
    return () => echoLoop(input => caller.call('echo', input), payloads(state, 'small'), 64, calls => calls < count)
  }]
}

const measure = (load, usual) => oursAlone(async ({ scope }) => {
  const worker = scope.worker('network')
  const rows = []
  // The first run compiles the code, which would otherwise make the usual number look dear. During the second, what the first left is freed.
  for (const count of [10 * usual, usual, usual, 10 * usual]) { rows.push({ number: count.toLocaleString('en-US'), ...await worker.run(import.meta.url, 'runLoad', load, count) }) }
  const [few, many] = rows.slice(-2)
  const ratio = (figure, floor = 0) => atMost(`${figure}, at ten times the number / at the usual`, many[figure] / Math.max(few[figure], floor), MOST)
  return { title: 'CPU time and memory for each unit', rows: [few, many], targets: [ratio('µs in all'), ratio('kB', NOISE_MB * 1000 / (10 * usual))] }
})

export const cases = Object.fromEntries(Object.entries(LOADS).map(([load, [usual]]) => [load, measure(load, usual)]))

function microseconds () {
  const { user, system } = process.cpuUsage()
  return user + system
}

// The CPU time of some work, and of all that it leaves going on behind it.
async function timed (work) {
  const began = microseconds()
  const result = await work()
  for (let before = -Infinity; microseconds() - before > LULL * 1000 / 10; await sleep(LULL)) { before = microseconds() }
  return [microseconds() - began, result]
}

export async function runLoad (state, load, count) {
  const [hub, agents] = [await hubWith(), []]
  const invite = await hub.invite()
  const start = async name => agents[agents.push(await join(name, invite)) - 1]
  const [, [caller, provider]] = await timed(async () => [await start('caller'), await start('provider')])
  const before = liveMegabytes()
  const [adding, use] = await timed(() => LOADS[load][1]({ state, hub, invite, start, caller, provider }, count))
  const kB = (liveMegabytes() - before) * 1000 / count
  const [using] = await timed(use)
  const members = [...agents, ...state.members?.splice(0) ?? []]
  await Promise.all(members.map(member => member.stop()))
  await hub.stop()
  // Were they collected during the next run, that would seem to take less memory.
  state.stopped = [state.stopped, hub, members]
  return { 'µs to add': adding / count, 'µs to use': using / count, 'µs in all': (adding + using) / count, kB }
}
