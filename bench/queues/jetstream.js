import { AckPolicy, RetentionPolicy, StorageType, connect as connectNats, createInbox, headers } from 'nats'
import { startNats } from '../contenders/nats.js'

export const kind = 'peer'

const isSynced = new URL(import.meta.url).searchParams.has('synced')
const encode = value => Buffer.from(JSON.stringify(value))

export function startBroker (scope) {
  const name = isSynced ? 'jetstream-synced' : 'jetstream'
  return startNats(scope, name, `jetstream {\nstore_dir: "${scope.directory}/${name}"\n${isSynced ? 'sync_interval: always\n' : ''}}\n`)
}

export async function serve (servers) {
  const connection = await connectNats({ servers })
  const manager = await connection.jetstreamManager()
  await manager.streams.add({ name: 'work', subjects: ['work'], retention: RetentionPolicy.Workqueue, storage: StorageType.File })
  await manager.consumers.add('work', { durable_name: 'worker', ack_policy: AckPolicy.Explicit })
  const consumer = await connection.jetstream().consumers.get('work', 'worker')
  await consumer.consume({
    max_messages: 256,
    // The result is an ordinary message, which nothing stores. That spares JetStream a write that the others make.
    callback (message) {
      connection.publish(message.headers.get('result'), encode(message.json()))
      message.ack()
    }
  })
  return servers
}

export async function connect (servers) {
  const connection = await connectNats({ servers, noAsyncTraces: true })
  const [stream, inbox, waiting] = [connection.jetstream(), createInbox(), new Map()]
  let next = 0
  connection.subscribe(`${inbox}.*`, { callback: (_, message) => waiting.get(message.subject)(message.json()) })
  return {
    async call (input) {
      const [subject, head] = [`${inbox}.${next++}`, headers()]
      head.set('result', subject)
      const [result] = await Promise.all([new Promise(resolve => waiting.set(subject, resolve)), stream.publish('work', encode(input), { headers: head })])
      waiting.delete(subject)
      return result
    }
  }
}
