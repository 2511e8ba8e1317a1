import { MiB } from '../../protocols/limits.ts'
import { systemError } from './host.ts'
import { Pipe } from './pipe.ts'
import type { Host } from './host.ts'
import type { Link } from './links.ts'
import type { Endpoint, Socket, SocketListener } from '../../node/platform/network.ts'
import type { Process } from '../time/process.ts'

/** What the two kernels hold between a writer and a reader. */
const BUFFERED = 4 * MiB

/** What a process has sent. */
export interface Traffic {
  bytes: number
  writes: number
}

export interface SocketOwner {
  host: Host
  process: Process
  traffic: Traffic
}

/** One end of a simulated TCP connection. */
export class SimSocket implements Socket {
  readonly process: Process
  peer?: SimSocket
  /** Set while it is connecting. */
  onConnected?: () => void
  private pipe?: Pipe
  private listener?: SocketListener
  private inbox: Buffer[] = []
  /** Bytes written that the other end has not read. */
  private unread = 0
  private needsDrain = false
  private isPaused = false
  private isReading = false
  private isOpen = true
  private ending?: { error?: Error, told: boolean }

  constructor (readonly owner: SocketOwner, readonly local: Endpoint, readonly remote: Endpoint) {
    this.process = owner.process
    owner.host.add(this)
  }

  join (peer: SimSocket, link: Link): void {
    this.peer = peer
    this.pipe = new Pipe(this.process.parts.agenda, link, { arrived: bytes => { peer.receive(bytes) }, broke: code => { this.reset(code) } })
  }

  attach (listener: SocketListener): void {
    this.listener = listener
    this.read()
  }

  write (pieces: Uint8Array[]): boolean {
    if (!this.isOpen) { return true }
    const bytes = Buffer.concat(pieces)
    this.owner.traffic.bytes += bytes.length
    this.owner.traffic.writes++
    this.unread += bytes.length
    this.pipe?.send(bytes)
    this.needsDrain ||= this.unread >= BUFFERED
    return !this.needsDrain
  }

  pause (): void {
    this.isPaused = true
  }

  resume (): void {
    this.isPaused = false
    this.read()
  }

  end (): void {
    this.destroy()
  }

  /** What the kernel has taken still arrives. */
  destroy (): void {
    if (this.isOpen) { this.pipe?.send() }
    this.inbox = []
    this.close()
  }

  /** Breaks the connection at both ends, and loses what is on its way. */
  reset (code: string): void {
    for (const socket of this.peer === undefined ? [this] : [this, this.peer]) {
      socket.pipe?.discard()
      socket.inbox = []
      socket.close(systemError(code, 'read', socket.remote))
    }
  }

  private receive (bytes?: Buffer): void {
    if (!this.isOpen) { return }
    if (bytes === undefined) { this.close() } else { this.inbox.push(bytes) }
    this.read()
  }

  private close (error?: Error): void {
    if (this.isOpen) { this.owner.host.remove(this) }
    this.isOpen = false
    this.ending ??= { error, told: false }
    this.read()
  }

  private read (): void {
    const { listener, ending, inbox } = this
    if (this.isReading || listener === undefined || (inbox.length > 0 ? this.isPaused : ending?.told !== false)) { return }
    this.isReading = true
    this.process.soon(() => {
      this.isReading = false
      this.deliver(listener)
      this.read()
    })
  }

  private deliver (listener: SocketListener): void {
    if (this.inbox.length > 0 && !this.isPaused) {
      const bytes = this.inbox.length === 1 ? this.inbox[0] : Buffer.concat(this.inbox)
      this.inbox = []
      this.peer?.wasRead(bytes.length)
      listener.data(bytes)
    } else if (this.inbox.length === 0 && this.ending?.told === false) {
      this.ending.told = true
      listener.close(this.ending.error)
    }
  }

  private wasRead (bytes: number): void {
    this.unread -= bytes
    if (!this.needsDrain || this.unread > BUFFERED / 2) { return }
    this.needsDrain = false
    this.process.soon(() => { if (this.isOpen) { this.listener?.drain() } })
  }
}
