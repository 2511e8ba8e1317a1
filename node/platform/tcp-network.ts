import { once } from 'node:events'
import net from 'node:net'
import { networkInterfaces } from 'node:os'
import type { Endpoint, Network, Socket, SocketListener } from './network.ts'

/** Below this, Node takes a buffer from its pool, and copying pieces together is cheaper than a gathered write. */
const JOIN_BELOW = 4 * 1024
const BACKLOG = 4096

export class TcpSocket implements Socket {
  readonly local: Endpoint
  readonly remote: Endpoint
  private error?: Error

  constructor (private readonly socket: net.Socket) {
    this.local = { host: unmapped(socket.localAddress), port: socket.localPort ?? 0 }
    this.remote = { host: unmapped(socket.remoteAddress), port: socket.remotePort ?? 0 }
    socket.on('error', err => { this.error = err })
  }

  attach (listener: SocketListener): void {
    if (this.socket.closed) {
      queueMicrotask(() => { listener.close(this.error) })
      return
    }
    this.socket
      .on('data', bytes => { listener.data(bytes) })
      .on('drain', () => { listener.drain() })
      .on('close', () => { listener.close(this.error) })
  }

  write (pieces: Uint8Array[]): boolean {
    let length = 0
    for (const piece of pieces) { length += piece.length }
    if (length < JOIN_BELOW) {
      this.socket.write(Buffer.concat(pieces, length))
    } else {
      this.socket.cork()
      for (const piece of pieces) { this.socket.write(piece) }
      this.socket.uncork()
    }
    // Node asks for a drain after any large write, even one that the kernel took whole.
    return this.socket.writableLength === 0 || !this.socket.writableNeedDrain
  }

  pause (): void { this.socket.pause() }
  resume (): void { this.socket.resume() }
  end (): void { this.socket.destroySoon() }
  destroy (): void { this.socket.destroy() }
}

/** A dual-stack socket reports an IPv4 peer as `::ffff:a.b.c.d`, and a socket that was reset reports none. */
function unmapped (host = '0.0.0.0'): string {
  return host.replace(/^::ffff:(?=\d+\.)|%.*/g, '')
}

export const tcpNetwork: Network = {
  async connect (to, { signal, localPort }) {
    signal.throwIfAborted()
    // Only with a local address does libuv bind, and set SO_REUSEADDR.
    const socket = net.connect({ ...to, noDelay: true, ...(localPort === undefined ? {} : { family: 4, localAddress: '0.0.0.0', localPort }) })
    try {
      await once(socket, 'connect', { signal })
    } catch (err) {
      socket.destroy()
      throw err
    }
    return new TcpSocket(socket)
  },

  async listen (on, accept) {
    const server = net.createServer({ noDelay: true }, socket => { accept(new TcpSocket(socket)) })
    await once(server.listen({ ...on, backlog: BACKLOG, ipv6Only: net.isIPv6(on.host) }), 'listening')
    // A failed accept, for lack of descriptors say, costs that connection alone.
    server.on('error', () => {})
    const { address, port } = server.address() as net.AddressInfo
    return { local: { host: address, port }, close: () => { server.close() } }
  },

  interfaces: () => Object.values(networkInterfaces())
    .flatMap(addresses => addresses ?? [])
    .map(({ address, cidr }) => ({ address, prefixLength: Number(cidr?.split('/')[1] ?? 32) }))
}
