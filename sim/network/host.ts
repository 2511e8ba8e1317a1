import { isWildcardHost } from '../../node/stack/addresses.ts'
import { Disk } from '../disk.ts'
import type { Nat } from './nat.ts'
import type { SimSocket, SocketOwner } from './socket.ts'
import type { Endpoint } from '../../node/platform/network.ts'
import type { Process } from '../time/process.ts'

export const endpointKey = ({ host, port }: Endpoint): string => `${host}:${port}`

export function systemError (code: string, call: string, where: Endpoint): Error {
  return Object.assign(new Error(`${call} ${code} ${endpointKey(where)}`), { code })
}

export interface Listening {
  local: Endpoint
  process: Process
  owner: SocketOwner
  accept(socket: SimSocket): void
}

/** A machine: its address, ports, wall clock and disk. */
export class Host {
  /** How far its wall clock is ahead, in milliseconds. */
  skew = 0
  readonly disk = new Disk()
  readonly listeners = new Set<Listening>()
  private readonly sockets = new Map<string, SimSocket>()
  private readonly socketsOnPort = new Map<number, number>()

  constructor (readonly address: string, readonly nat?: Nat) {}

  get openSockets (): SimSocket[] {
    return [...this.sockets.values()]
  }

  listenerAt ({ host, port }: Endpoint): Listening | undefined {
    return [...this.listeners].find(({ local }) => local.port === port && (local.host === host || isWildcardHost(local.host) || isWildcardHost(host)))
  }

  socketAt (port: number, remote: Endpoint): SimSocket | undefined {
    return this.sockets.get(`${port} ${endpointKey(remote)}`)
  }

  isTaken (port: number): boolean {
    return this.socketsOnPort.has(port) || this.listenerAt({ host: '0.0.0.0', port }) !== undefined
  }

  add (socket: SimSocket): void {
    const { local: { port }, remote } = socket
    this.sockets.set(`${port} ${endpointKey(remote)}`, socket)
    this.socketsOnPort.set(port, (this.socketsOnPort.get(port) ?? 0) + 1)
  }

  remove ({ local: { port }, remote }: SimSocket): void {
    this.sockets.delete(`${port} ${endpointKey(remote)}`)
    const left = (this.socketsOnPort.get(port) ?? 0) - 1
    if (left > 0) { this.socketsOnPort.set(port, left) } else { this.socketsOnPort.delete(port) }
  }

  /** Closes what a process has open, as the kernel does when it dies. */
  reap (process: Process): void {
    for (const listener of this.listeners) {
      if (listener.process === process) { this.listeners.delete(listener) }
    }
    for (const socket of this.openSockets) {
      if (socket.process === process) { socket.destroy() }
    }
    this.disk.reap(process)
  }
}
