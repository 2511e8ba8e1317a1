import { yamux } from '@chainsafe/libp2p-yamux'
import { Uint8ArrayList } from 'uint8arraylist'
import { asBuffer } from '../../protocols/bytes.ts'
import { DAY, KiB } from '../../protocols/limits.ts'
import type { MessageStream, StreamMuxerFactory } from '@libp2p/interface'

const HEADER = 12
/** Version 0, type "window update", no flags. */
const PLAIN_WINDOW_UPDATE = 0x00010000
/** Both are well inside yamux's first window of 256 KiB, so a sender never waits on credit that is held here. */
const RIDE_FROM = 32 * KiB
const SEND_FROM = 128 * KiB
const MAX_STREAMS_HELD = 16

/** All that yamux uses of the connection under it. */
type Below = Pick<MessageStream, 'log' | 'direction' | 'addEventListener' | 'abort' | 'send'>

/** yamux answers every data frame with a window update. This adds them up, and sends one for many. */
function holdingWindowUpdates (connection: MessageStream): Below {
  const held = new Map<number, number>()
  let heldBytes = 0

  function release (): Uint8ArrayList {
    const updates = Buffer.allocUnsafe(HEADER * held.size)
    let at = 0
    for (const [stream, credit] of held) {
      at = updates.writeUInt32BE(credit, updates.writeUInt32BE(stream, updates.writeUInt32BE(PLAIN_WINDOW_UPDATE, at)))
    }
    held.clear()
    heldBytes = 0
    return new Uint8ArrayList(updates)
  }

  return {
    log: connection.log,
    direction: connection.direction,
    addEventListener: connection.addEventListener.bind(connection),
    abort: connection.abort.bind(connection),
    send (frame) {
      const header = frame instanceof Uint8Array && frame.length === HEADER ? asBuffer(frame) : undefined
      if (header?.readUInt32BE(0) !== PLAIN_WINDOW_UPDATE) {
        return connection.send(heldBytes < RIDE_FROM ? frame : new Uint8ArrayList(release(), frame))
      }
      const [stream, credit] = [header.readUInt32BE(4), header.readUInt32BE(8)]
      held.set(stream, (held.get(stream) ?? 0) + credit)
      heldBytes += credit
      return heldBytes < SEND_FROM && held.size < MAX_STREAMS_HELD ? !connection.writableNeedsDrain : connection.send(release())
    }
  }
}

/** Stock yamux on the wire, with fewer packets. */
export function quietYamux (maxStreamWindowSize: number): StreamMuxerFactory {
  // Our heartbeat does the keeping alive. The first ping stays, since yamux grows its windows only once it knows the round trip.
  const inner = yamux({ keepAliveInterval: 24 * DAY, streamOptions: { maxStreamWindowSize } })()
  return { protocol: inner.protocol, createStreamMuxer: connection => inner.createStreamMuxer(holdingWindowUpdates(connection) as MessageStream) }
}
