import { spawnSync } from 'node:child_process'
import { writeFile } from 'node:fs/promises'
import { delimiter, join } from 'node:path'
import { connect as connectNats } from 'nats'
import { HOST } from '../harness/loopback.js'

export const kind = 'peer'

// Debian installs the server in /usr/sbin, which only root has on the PATH.
const env = { ...process.env, PATH: `${process.env.PATH}${delimiter}/usr/sbin` }

export const startBroker = scope => startNats(scope, 'nats')

// Whether JetStream can sync every write, which came with 2.10.
export const canSyncAlways = () => !/v2\.\d\./.test(spawnSync('nats-server', ['--version'], { env }).stdout)

export async function startNats (scope, name, settings = '') {
  const config = join(scope.directory, `${name}.conf`)
  await writeFile(config, `host: "${HOST}"\nport: -1\nmax_payload: 8MB\n${settings}`)
  try {
    const [, address] = await scope.program('nats-server', ['--config', config], { env, ready: /client connections on (\S+)/ })
    return address
  } catch (err) {
    if (err.code !== 'ENOENT') { throw err }
    throw new Error('nats-server is not on the PATH. Install it (`apt install nats-server`, or from conda-forge), or leave nats out with --only.')
  }
}

const encode = value => Buffer.from(JSON.stringify(value))

export async function serve (servers) {
  const connection = await connectNats({ servers })
  // A callback is faster than iterating over the subscription.
  connection.subscribe('echo', {
    callback (err, message) {
      if (err) { throw err }
      message.respond(encode(message.json()))
    }
  })
  await connection.flush()
  return servers
}

export async function connect (servers) {
  // Without noAsyncTraces the client captures a stack trace for every request.
  const connection = await connectNats({ servers, noAsyncTraces: true })
  return { call: async input => (await connection.request('echo', encode(input), { timeout: 30_000 })).json() }
}
