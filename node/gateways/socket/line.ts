import { every } from '../../../protocols/clock.ts'
import { HEARTBEAT, LEASE, MiB } from '../../../protocols/limits.ts'
import { toJson } from '../../json.ts'
import type { DoorParts } from '../core/door.ts'
import type { Duplex } from 'node:stream'
import type { WebSocket } from 'ws'

/** Past this much that the client has not read, whatever can wait does. */
const BEHIND = MiB
/** Results cannot wait, so a client that asks and never reads is dropped. */
const MAX_UNREAD = 256 * MiB

/** The sending half of a client's socket, and the watch on its silence. */
export class Line {
  private room?: PromiseWithResolvers<void>
  private heardAt: number

  constructor (private readonly socket: WebSocket, private readonly stream: Duplex, private readonly parts: Pick<DoorParts, 'clock' | 'events'>) {
    const { clock, events } = parts
    this.heardAt = clock.monotonic()
    const beat = every(clock, HEARTBEAT, () => {
      if (clock.monotonic() - this.heardAt < LEASE) { return socket.ping() }
      events.refuse('gateway silent socket')
      socket.terminate()
    })
    const release = (): void => {
      this.room?.resolve()
      this.room = undefined
    }
    stream.on('data', () => { this.heardAt = clock.monotonic() }).on('drain', release)
    socket.on('close', () => {
      beat.cancel()
      release()
    })
  }

  get isOpen (): boolean {
    return this.socket.readyState === this.socket.OPEN
  }

  /** A promise, if the client is behind. */
  get backlog (): Promise<void> | undefined {
    return this.isOpen && this.socket.bufferedAmount > BEHIND ? (this.room ??= Promise.withResolvers()).promise : undefined
  }

  send (frame: Record<string, unknown>): void {
    if (!this.isOpen) { return }
    if (this.socket.bufferedAmount > MAX_UNREAD) {
      this.parts.events.refuse('gateway unread socket')
      return this.socket.terminate()
    }
    // Frames of one turn share a write.
    if (this.stream.writableCorked === 0) {
      this.stream.cork()
      process.nextTick(() => { this.stream.uncork() })
    }
    this.socket.send(toJson(frame))
  }
}
