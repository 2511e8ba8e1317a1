import { Duplex } from 'node:stream'
import { KiB, MiB } from '../../../protocols/limits.ts'
import type { Socket } from '../../platform/network.ts'
import type { WebSocket } from 'ws'

const MAX_MESSAGE = MiB
const HIGH_WATER = 256 * KiB

/** The payload is ciphertext, which does not compress. */
export const WEBSOCKET_OPTIONS = { maxPayload: MAX_MESSAGE, perMessageDeflate: false }

/** The platform's socket as Node's HTTP and TLS want one. */
export function toDuplex (socket: Socket): Duplex {
  let onDrain: (() => void) | undefined
  const duplex = new Duplex({
    allowHalfOpen: false,
    read () { socket.resume() },
    writev (chunks, done) {
      if (socket.write(chunks.map(({ chunk }) => chunk as Buffer))) { done() } else { onDrain = done }
    },
    final (done) {
      socket.end()
      done()
    },
    destroy (err, done) {
      socket.destroy()
      done(err)
    }
  })
  socket.attach({
    data: bytes => { if (!duplex.push(bytes)) { socket.pause() } },
    drain () {
      const done = onDrain
      onDrain = undefined
      done?.()
    },
    close: error => { if (error === undefined && onDrain === undefined) { duplex.push(null) } else { duplex.destroy(error) } }
  })
  // Whoever reads it also hears that it closed.
  return duplex.on('error', () => {})
}

/** An open WebSocket as a stream of bytes. `under` is the socket that carries it. */
export function fromWebSocket (webSocket: WebSocket, under: Socket): Socket {
  let error: Error | undefined
  let onDrain = (): void => {}
  webSocket.on('error', err => { error = err }).pause()
  return {
    local: under.local,
    remote: under.remote,
    attach (listener) {
      onDrain = () => { listener.drain() }
      if (webSocket.readyState === webSocket.CLOSED) { queueMicrotask(() => { listener.close(error) }) }
      webSocket.on('message', bytes => { listener.data(bytes as Buffer) }).on('close', () => { listener.close(error) }).resume()
    },
    write (pieces) {
      const bytes = Buffer.concat(pieces)
      const isFull = webSocket.bufferedAmount + bytes.length > HIGH_WATER
      for (let at = 0; at < bytes.length; at += MAX_MESSAGE) {
        webSocket.send(bytes.subarray(at, at + MAX_MESSAGE), isFull && at + MAX_MESSAGE >= bytes.length ? onDrain : undefined)
      }
      return !isFull
    },
    pause: () => { webSocket.pause() },
    resume: () => { webSocket.resume() },
    end: () => { webSocket.close() },
    destroy: () => { webSocket.terminate() }
  }
}
