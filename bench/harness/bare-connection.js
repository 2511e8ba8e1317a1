// TCP, Noise and yamux as the product sets them up, with no libp2p node around them.
import { handle, select } from '@libp2p/multistream-select'
import { toMultiaddr } from '../../dist/node/stack/addresses.js'
import { quickNoise } from '../../dist/node/stack/quick-noise.js'
import { quietYamux } from '../../dist/node/stack/quiet-yamux.js'
import { SocketConnection } from '../../dist/node/stack/socket-connection.js'
import { MiB } from '../../dist/protocols/limits.js'

const log = Object.assign(() => {}, { enabled: false, error () {}, trace () {}, newScope: () => log })
const yamux = quietYamux(8 * MiB)
const upgrader = { getStreamMuxers: () => new Map([[yamux.protocol, yamux]]) }

export const encrypterFor = (key, random) => quickNoise(random)({ privateKey: key.forLibp2p(), logger: { forComponent: () => log }, upgrader })

/** As much of libp2p's Connection as the gate and the exchanges use. */
export class BareConnection extends EventTarget {
  // `handlers` maps each protocol that the other end may open to a function of the stream and this connection.
  static async upgrade (socket, { direction, encrypter, handlers, signal }) {
    const raw = new SocketConnection(socket, { remoteAddr: toMultiaddr(socket.remote), direction, log })
    try {
      await (direction === 'outbound' ? select : handle)(raw, [encrypter.protocol], { signal })
      const secured = await encrypter[direction === 'outbound' ? 'secureOutbound' : 'secureInbound'](raw, { signal })
      return new BareConnection(raw, secured, handlers)
    } catch (err) {
      raw.abort(err)
      throw err
    }
  }

  constructor (raw, { connection, remotePeer }, handlers) {
    super()
    Object.assign(this, { raw, remotePeer, muxer: yamux.createStreamMuxer(connection) })
    raw.addEventListener('close', () => this.dispatchEvent(new Event('close')))
    this.muxer.addEventListener('stream', ({ detail: stream }) => {
      handle(stream, Object.keys(handlers)).then(protocol => handlers[protocol](stream, this)).catch(err => stream.abort(err))
    })
  }

  get status () {
    return this.raw.status
  }

  async newStream (protocol, { signal }) {
    const stream = await this.muxer.createStream({ signal })
    try {
      stream.protocol = await select(stream, [protocol], { signal })
    } catch (err) {
      stream.abort(err)
      throw err
    }
    return stream
  }

  abort (err) {
    this.muxer.abort(err)
    this.raw.abort(err)
  }
}
