import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { Queue, QueueEvents, Worker } from 'bullmq'

export const kind = 'peer'

const isSynced = new URL(import.meta.url).searchParams.has('synced')

export async function startBroker (scope) {
  const dir = join(scope.directory, isSynced ? 'redis-synced' : 'redis')
  const path = join(dir, 'socket')
  mkdirSync(dir)
  const sync = isSynced ? ['--appendonly', 'yes', '--appendfsync', 'always'] : []
  await scope.program('redis-server', ['--port', '0', '--unixsocket', path, '--dir', dir, ...sync], { ready: /ready to accept connections/i, stream: 'stdout' }).catch(err => {
    throw err.code === 'ENOENT' ? new Error('redis-server is not on the PATH. Install it (`apt install redis-server`, or from conda-forge).') : err
  })
  return path
}

export async function serve (path) {
  await new Worker('work', async job => job.data, { connection: { path }, concurrency: 64 }).waitUntilReady()
  return path
}

export async function connect (path) {
  const [queue, events, waiting] = [new Queue('work', { connection: { path } }), new QueueEvents('work', { connection: { path } }), new Map()]
  let next = 0
  await events.waitUntilReady()
  // Listening first spares the extra round trip of waitUntilFinished.
  events.on('completed', ({ jobId, returnvalue }) => waiting.get(jobId)(returnvalue))
  return {
    async call (input) {
      const jobId = `job-${next++}`
      const [result] = await Promise.all([new Promise(resolve => waiting.set(jobId, resolve)), queue.add('echo', input, { jobId })])
      waiting.delete(jobId)
      return result
    }
  }
}
