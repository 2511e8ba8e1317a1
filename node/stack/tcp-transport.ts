import { isIPv6 } from 'node:net'
import { serviceCapabilities, transportSymbol } from '@libp2p/interface'
import { WebSocketsSecure } from '@multiformats/multiaddr-matcher'
import { TypedEventEmitter } from 'main-event'
import { ReachError, codeOf, messageOf, toError } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import { lazy } from '../lazy.ts'
import { describeAddress, isDialable, isLoopbackHost, isWebSocket, isWildcardHost, toEndpoint, toMultiaddr } from './addresses.ts'
import { withMirror } from './mirror.ts'
import { SocketConnection } from './socket-connection.ts'
import type { Events } from '../../protocols/events.ts'
import type { Endpoint, Network, Server, Socket } from '../platform/network.ts'
import type { Platform } from '../platform/platform.ts'
import type { ComponentLogger, Connection, CreateListenerOptions, DialTransportOptions, Listener, ListenerEvents, Logger, Transport, Upgrader } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

export function cannotListen (where: string, cause: unknown): ReachError {
  const why = codeOf(cause) === 'EADDRINUSE' ? 'the port is in use. Stop what holds it, or choose another port' : messageOf(cause)
  return new ReachError('INVALID_CONFIG', `cannot listen on ${where}: ${why}.`, { cause })
}

class TcpListener extends TypedEventEmitter<ListenerEvents> implements Listener {
  private server?: Server
  private suffix = ''
  private readonly closing = sharedController()

  constructor (private readonly transport: TcpTransport, private readonly upgrader: Upgrader) {
    super()
  }

  async listen (address: Multiaddr): Promise<void> {
    const { network, mirrors, events } = this.transport
    try {
      if (WebSocketsSecure.exactMatch(address)) { throw new Error('TLS is left to a reverse proxy. Listen on /ws behind one, and announce its /tls/ws address') }
      if (isWebSocket(address)) {
        this.suffix = '/ws'
        this.server = await lazy('./stack/websocket/listen.js').listenWebSocket(this.transport.platform, toEndpoint(address), events, socket => { this.accept(socket) })
      } else {
        this.server = await network.listen(toEndpoint(address), socket => { this.accept(mirrors ? withMirror(socket) : socket) })
      }
    } catch (err) {
      throw (this.transport.listenFailure = cannotListen(describeAddress(address), err))
    }
    this.safeDispatchEvent('listening')
  }

  private accept (socket: Socket): void {
    const connection = new SocketConnection(socket, { remoteAddr: this.addressOf(socket.remote), direction: 'inbound', log: this.transport.log })
    this.upgrader.upgradeInbound(connection, { signal: this.closing.signal }).catch(err => { connection.abort(toError(err)) })
  }

  /** Loopback comes first, so that a peer on this host never needs the others. */
  getAddrs (): Multiaddr[] {
    if (this.server === undefined) { return [] }
    const { host, port } = this.server.local
    const hosts = isWildcardHost(host)
      ? this.transport.network.interfaces().map(({ address }) => address).filter(address => isIPv6(address) === isIPv6(host) && !/^(fe80:|169\.254\.)/.test(address))
      : [host]
    return hosts.sort((a, b) => Number(isLoopbackHost(b)) - Number(isLoopbackHost(a))).map(host => this.addressOf({ host, port }))
  }

  private addressOf (endpoint: Endpoint): Multiaddr {
    return this.suffix === '' ? toMultiaddr(endpoint) : toMultiaddr(endpoint).encapsulate(this.suffix)
  }

  updateAnnounceAddrs (): void {}

  async close (): Promise<void> {
    this.closing.abort()
    this.server?.close()
    this.server = undefined
    this.safeDispatchEvent('close')
  }
}

/** libp2p's transport for TCP, bare or under a WebSocket, over the platform's network. */
export class TcpTransport implements Transport {
  readonly [transportSymbol] = true
  readonly [Symbol.toStringTag] = 'agent-reach/tcp'
  readonly [serviceCapabilities] = ['@libp2p/transport']
  readonly log: Logger
  readonly network: Network
  /** libp2p folds listen errors into the text of its own, so the cause is kept here. */
  listenFailure?: ReachError

  constructor (readonly platform: Platform, readonly events: Events, logger: ComponentLogger, readonly mirrors: boolean) {
    this.network = platform.network
    this.log = logger.forComponent('reach:tcp')
  }

  async dial (address: Multiaddr, options: DialTransportOptions): Promise<Connection> {
    const socket = isWebSocket(address)
      ? await lazy('./stack/websocket/connect.js').connectWebSocket(this.platform, toEndpoint(address), WebSocketsSecure.exactMatch(address), options.signal)
      : await this.network.connect(toEndpoint(address), { signal: options.signal })
    return this.secure(socket, address, options)
  }

  /** Runs the handshake on a socket that this member connected. Of two that connected to each other, one must not be the `initiator`. */
  async secure (socket: Socket, remoteAddr: Multiaddr, options: DialTransportOptions & { initiator?: boolean }): Promise<Connection> {
    const connection = new SocketConnection(socket, { remoteAddr, direction: options.initiator === false ? 'inbound' : 'outbound', log: this.log })
    try {
      return await options.upgrader.upgradeOutbound(connection, options)
    } catch (err) {
      connection.abort(toError(err))
      throw err
    }
  }

  createListener ({ upgrader }: CreateListenerOptions): Listener {
    return new TcpListener(this, upgrader)
  }

  listenFilter (addresses: Multiaddr[]): Multiaddr[] {
    return addresses.filter(isDialable)
  }

  dialFilter (addresses: Multiaddr[]): Multiaddr[] {
    return this.listenFilter(addresses)
  }
}
