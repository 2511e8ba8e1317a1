import { Server } from 'node:net'
import moleculer from 'moleculer'
import { HOST } from '../harness/loopback.js'
import { MIB } from '../harness/payloads.js'

export const kind = 'peer'

/** Moleculer listens on every interface and dials host names, and has no option for either. */
class LoopbackTransporter extends moleculer.Transporters.TCP {
  startTcpServer () {
    const original = Server.prototype.listen
    Server.prototype.listen = function ({ port }, ready) { return original.call(this, port, HOST, ready) }
    try {
      return super.startTcpServer()
    } finally {
      Server.prototype.listen = original
    }
  }

  getNodeAddress () {
    return HOST
  }
}

// Calls have no timeout, which is Moleculer's default and its fastest setting.
function brokerFor (nodeID, urls) {
  const transporter = new LoopbackTransporter({ port: 0, urls, udpDiscovery: false, gossipPeriod: 1, maxPacketSize: 8 * MIB })
  return new moleculer.ServiceBroker({ nodeID, transporter, logger: false })
}

export async function serve () {
  const broker = brokerFor('server')
  broker.createService({ name: 'bench', actions: { echo: ctx => ctx.params } })
  await broker.start()
  return broker.transit.tx.opts.port
}

export async function connect (port) {
  const broker = brokerFor('client', [`${HOST}:${port}/server`])
  await broker.start()
  await broker.waitForServices('bench', 30_000, 50)
  return { call: input => broker.call('bench.echo', input) }
}
