import { isIP } from 'node:net'
import { isLoopbackHost, isWildcardHost } from '../../node/stack/addresses.ts'
import { Handshake } from './handshake.ts'
import { Host, systemError } from './host.ts'
import { Links } from './links.ts'
import { Nat } from './nat.ts'
import { SimSocket } from './socket.ts'
import type { NatKind } from './nat.ts'
import type { SocketOwner } from './socket.ts'
import type { ConnectOptions, Endpoint, Network, Server, Socket } from '../../node/platform/network.ts'
import type { Dice } from '../seeded-random.ts'
import type { Agenda } from '../time/agenda.ts'

/** Linux's range of ephemeral ports. */
const PORTS = [32_768, 60_999] as const

export interface Place {
  /** A name for its machine, which DNS resolves. Agents and hubs that give the same one share its address, clock and disk. Default: a machine of its own. */
  host?: string
  /** Puts its machine behind a NAT. */
  nat?: NatKind
  /** Machines that give the same name share one NAT, and reach each other directly. */
  lan?: string
}

/** Where a SYN goes, and where it seems to come from. */
export interface Route {
  host: Host
  source: Endpoint
  /** Asked on arrival: the endpoint that it reaches, unless a NAT drops it. */
  admit(): Endpoint | undefined
}

/** Every host, and how packets get from one to another. */
export class Internet {
  readonly links: Links
  private readonly byAddress = new Map<string, Host | Nat>()
  private readonly byName = new Map<string, Host>()
  private readonly lans = new Map<string, Nat>()

  constructor (readonly agenda: Agenda, private readonly random: Dice) {
    this.links = new Links(random)
  }

  get hosts (): Host[] {
    return [...this.byAddress.values()].filter(found => found instanceof Host)
  }

  host ({ host: name, nat: kind, lan }: Place): Host {
    const known = name === undefined ? undefined : this.byName.get(name)
    if (known !== undefined) { return known }
    const nat = kind === undefined && lan === undefined ? undefined : this.nat(kind ?? 'cone', lan)
    const host = new Host(this.newAddress(nat === undefined ? 11 : 10), nat)
    this.byAddress.set(host.address, host)
    if (name !== undefined) { this.byName.set(name, host) }
    return host
  }

  /** The network as one process sees it. */
  networkOf (owner: SocketOwner): Network {
    return {
      connect: async (to, options) => this.connect(owner, to, options),
      listen: async (on, accept) => this.listen(owner, on, accept),
      interfaces: () => [{ address: '127.0.0.1', prefixLength: 8 }, { address: owner.host.address, prefixLength: owner.host.nat === undefined ? 32 : 8 }]
    }
  }

  /** Undefined if the packet goes nowhere. */
  route (from: Host, local: Endpoint, to: Endpoint): Route | undefined {
    const found = isLoopbackHost(to.host) ? from : this.byAddress.get(to.host)
    if (found instanceof Host && found.nat === from.nat) { return { host: found, source: local, admit: () => to } }
    const source = from.nat?.outward(from, local.port, to) ?? local
    if (found instanceof Host) { return found.nat === undefined ? { host: found, source, admit: () => to } : undefined }
    // A NAT does not turn its own hosts' packets round.
    const host = found === from.nat ? undefined : found?.hostAt(to.port)
    if (found === undefined || host === undefined) { return undefined }
    const admit = (): Endpoint | undefined => {
      const port = found.inward(to.port, source)
      return port === undefined ? undefined : { host: host.address, port }
    }
    return { host, source, admit }
  }

  private async connect (owner: SocketOwner, to: Endpoint, { signal, localPort = 0 }: ConnectOptions): Promise<Socket> {
    const { host, process } = owner
    signal.throwIfAborted()
    const remote = { host: this.resolve(to), port: to.port }
    // With SO_REUSEADDR, sockets share a port unless one of them listens.
    if (localPort !== 0 && host.listenerAt({ host: '0.0.0.0', port: localPort }) !== undefined) { throw systemError('EADDRINUSE', 'bind', { host: '0.0.0.0', port: localPort }) }
    if (host.socketAt(localPort, remote) !== undefined) { throw systemError('EADDRNOTAVAIL', 'connect', remote) }
    const local = { host: isLoopbackHost(remote.host) ? '127.0.0.1' : host.address, port: localPort === 0 ? this.freePort(port => host.isTaken(port)) : localPort }
    const socket = new SimSocket(owner, local, remote)
    return new Promise((resolve, reject) => {
      const onAbort = (): void => { handshake.finish(Object.assign(new Error('The operation was aborted', { cause: signal.reason }), { name: 'AbortError', code: 'ABORT_ERR' })) }
      signal.addEventListener('abort', onAbort)
      const handshake = new Handshake(this, socket, error => {
        signal.removeEventListener('abort', onAbort)
        process.soon(() => { if (error === undefined) { resolve(socket) } else { reject(error) } })
      })
    })
  }

  private listen (owner: SocketOwner, on: Endpoint, accept: (socket: Socket) => void): Server {
    const { host, process } = owner
    if (!isWildcardHost(on.host) && !isLoopbackHost(on.host) && on.host !== host.address) { throw systemError('EADDRNOTAVAIL', 'listen', on) }
    if (host.listenerAt(on) !== undefined) { throw systemError('EADDRINUSE', 'listen', on) }
    const listener = { local: { host: on.host, port: on.port === 0 ? this.freePort(port => host.isTaken(port)) : on.port }, process, owner, accept }
    if (process.state !== 'dead') { host.listeners.add(listener) }
    return { local: listener.local, close: () => { host.listeners.delete(listener) } }
  }

  private resolve (to: Endpoint): string {
    if (isIP(to.host) !== 0) { return to.host }
    const host = this.byName.get(to.host)
    if (host === undefined && to.host !== 'localhost') { throw systemError('ENOTFOUND', 'getaddrinfo', to) }
    return host?.address ?? '127.0.0.1'
  }

  private nat (kind: NatKind, lan?: string): Nat {
    const nat = (lan === undefined ? undefined : this.lans.get(lan)) ?? new Nat(this.newAddress(11), kind, isTaken => this.freePort(isTaken))
    this.byAddress.set(nat.address, nat)
    if (lan !== undefined) { this.lans.set(lan, nat) }
    return nat
  }

  private newAddress (network: number): string {
    const number = this.byAddress.size
    return `${network}.${Math.floor(number / 62_500)}.${Math.floor(number / 250) % 250}.${number % 250 + 1}`
  }

  private freePort (isTaken: (port: number) => boolean): number {
    const [count, start] = [PORTS[1] - PORTS[0] + 1, this.random.between(...PORTS)]
    for (let step = 0; step < count; step++) {
      const port = PORTS[0] + (start + step) % count
      if (!isTaken(port)) { return port }
    }
    throw systemError('EADDRNOTAVAIL', 'bind', { host: '0.0.0.0', port: 0 })
  }
}
