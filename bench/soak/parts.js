// What each process of the soak does.
import { deepStrictEqual } from 'node:assert'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { LISTEN } from '../harness/loopback.js'
import { payloads, pieces } from '../harness/payloads.js'
import { QUESTION } from '../matrix/providers.js'
import * as http from '../matrix/ways/http.js'
import * as library from '../matrix/ways/library.js'
import * as socket from '../matrix/ways/socket.js'

const VISITORS = 4
/** At this pace, every process has filled its ring of spans within ten minutes. */
const PAUSE = 10
/** A member leaves this many spans with a hub when it stops, so the hub's ring of them is full as soon. */
const CALLS_A_VISIT = 256

async function start (name, invite, more) {
  const { createAgent } = await import('../../dist/node/index.js')
  return createAgent({ name, invite, listen: LISTEN, dataDir: join(process.env.REACH_HOME, name), ...more })
}

export async function provide (state, name, invite) {
  const agent = await start(name, invite)
  await agent.provide('echo', { idempotent: true, examples: [QUESTION] }, input => input)
  await agent.provide('each', input => input)
  await agent.provide('pieces', function * (input) { yield * pieces(input) })
  await agent.subscribe('news', () => {})
}

// One of a few members comes, works and goes. Every other one listens nowhere. Newcomers would each rightly add to the hubs' databases.
export async function visit (state, invite, turn) {
  const agent = await start(`visitor-${turn % VISITORS}`, invite, turn % 2 === 0 ? {} : { listen: [] })
  try {
    await agent.provide('each', input => input)
    await agent.subscribe('news', () => {})
    await Promise.all(Array.from({ length: CALLS_A_VISIT }, () => agent.call('echo', { turn })))
    await sleep(1000)
  } finally {
    await agent.stop()
  }
}

export async function startCalling (state, invite, gateway) {
  const agent = await start('caller', invite)
  const [request, send] = [http.connect(gateway), await socket.connect(gateway)]
  const joined = trip => async input => ({ id: input.id, data: (await trip(input)).join('') })
  const quick = [
    library.call(agent), library.ask(agent), joined(library.stream(agent)), http.call(request), joined(http.stream(request)), socket.call(send),
    input => agent.call('echo', input, { session: `session-${input.id % 20}` }),
    async input => (await library.fanout(agent)(input)).find(value => value.id === input.id),
    input => agent.publish('news', input).then(() => input)
  ]
  const submit = input => { state.tally.tasks++; return library.submit(agent)(input) }
  const trips = [...quick, submit]
  const inputs = payloads(state, 'small').map(({ id, ...rest }) => ({ id, data: JSON.stringify(rest) }))
  state.tally = { started: 0, answered: 0, failed: 0, wrong: 0, tasks: 0 }
  // Nothing waits for an answer, so whatever hangs piles up.
  setInterval(() => {
    const [trip, input] = [trips, inputs].map(list => list[state.tally.started % list.length])
    state.tally.started++
    trip(input).then(answer => { deepStrictEqual(answer, input) }).then(() => { state.tally.answered++ }, err => {
      state.tally[err.code === 'ERR_ASSERTION' ? 'wrong' : 'failed']++
      process.stderr.write(`soak: ${err.code ?? ''} ${err.message}\n`)
    })
  }, PAUSE)
}

export const tally = state => state.tally
