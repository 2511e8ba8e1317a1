import { isOurs, oursAlone } from '../harness/deploy.js'
import { echoLoop, lasting } from '../harness/load.js'
import { LISTEN } from '../harness/loopback.js'
import { payloads } from '../harness/payloads.js'
import { race } from '../harness/race.js'
import { atLeast, atMost } from '../harness/report.js'

const BACKLOG = 1_000_000
const STAGES = 10

async function queue (name, file) {
  const url = new URL(`../queues/${file}`, import.meta.url).href
  return { name, url, ...await import(url) }
}

export const cases = {
  rate: oursAlone(async bench => {
    const queues = [await queue('agent-reach', 'agent-reach.js')]
    if (!bench.contenders.every(isOurs)) {
      const { canSyncAlways } = await import('../contenders/nats.js')
      if (canSyncAlways()) { queues.push(await queue('jetstream, synced', 'jetstream.js?synced')) }
      queues.push(await queue('bullmq, synced', 'bullmq.js?synced'), await queue('jetstream, default', 'jetstream.js'), await queue('bullmq, default', 'bullmq.js'))
    }
    const table = await race({ ...bench, contenders: queues }, {
      title: 'from submit to result, about 250 B, 64 in flight', unit: 'tasks/s', measure: (client, duration) => client.run(import.meta.url, 'taskRate', 2 * duration), rival: () => undefined
    })
    const synced = table.rows.filter(({ contender }) => contender.endsWith('synced'))
    const isShort = queues.length > 1 && synced.length === 1
    return {
      ...table,
      title: table.title + (isShort ? ' (no synced JetStream: it needs nats-server 2.10 or later)' : ''),
      targets: synced.map(row => atLeast(`tasks/s, ours / ${row.contender}`, row['ours / this'], 2))
    }
  }),

  backlog: oursAlone(async ({ scope }, ours) => {
    const invite = await ours.startBroker(scope)
    const sender = scope.worker('sender')
    await sender.run(import.meta.url, 'start', invite)
    const rows = []
    for (let stage = 1; stage <= STAGES; stage++) { rows.push({ waiting: (stage * BACKLOG / STAGES).toLocaleString('en-US'), ...await sender.run(import.meta.url, 'fill', BACKLOG / STAGES) }) }
    sender.child.kill('SIGKILL')
    await sender.stop()
    const startedAt = performance.now()
    const again = scope.worker('restarted')
    await again.run(import.meta.url, 'start', invite)
    await again.run(import.meta.url, 'fill', 1)
    const restart = performance.now() - startedAt
    const [first, last] = [rows[0], rows.at(-1)]
    return {
      title: 'tasks that wait for a provider, submitted 64 at a time',
      rows,
      targets: [
        atMost('cost of a submit, last tenth / first', last['µs a submit'] / first['µs a submit'], 1.25),
        atMost('memory, last tenth / first', last['RSS MB'] / first['RSS MB'], 1.25),
        atMost('ms from a new process to its first stored submit, after SIGKILL', restart, 2000)
      ]
    }
  })
}

export async function taskRate (state, duration) {
  return (await echoLoop(state.client.call, payloads(state, 'small'), 64, lasting(duration))).perSecond
}

export async function start (state, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  state.agent = await createAgent({ name: 'sender', invite, listen: LISTEN })
}

export async function fill (state, count) {
  const submit = async input => state.agent.submit('later', input).then(() => input)
  const { perSecond } = await echoLoop(submit, payloads(state, 'small'), 64, started => started < count)
  globalThis.gc()
  const { rss, heapUsed } = process.memoryUsage()
  return { 'µs a submit': 1e6 / perSecond, 'RSS MB': rss / 1e6, 'heap MB': heapUsed / 1e6 }
}
