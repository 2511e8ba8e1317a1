import { MAX_REFLECTION, MIRROR_REQUEST, readReflection, writeReflection } from '../../protocols/punch.ts'
import type { Endpoint, Network, Socket } from '../platform/network.ts'

/** One of this host's ports, and where the far side of its NAT sees it. */
export interface Mapping {
  local: Endpoint
  mapped: Endpoint
}

/**
 * Tells a client that asks where it came from, and passes any other through. Either way libp2p takes the socket
 * for a handshake in progress, so its limits on rate, number and time hold the mirror too.
 */
export function withMirror (socket: Socket): Socket {
  let role: 'unknown' | 'mirror' | 'libp2p' = 'unknown'
  return {
    local: socket.local,
    remote: socket.remote,
    write: pieces => socket.write(pieces),
    pause: () => { socket.pause() },
    resume: () => { socket.resume() },
    end: () => { socket.end() },
    destroy: () => { socket.destroy() },
    attach (listener) {
      socket.attach({
        drain: () => { listener.drain() },
        close: error => { listener.close(error) },
        data (bytes) {
          if (role === 'unknown' && bytes[0] === MIRROR_REQUEST) {
            role = 'mirror'
            socket.write([writeReflection(socket.remote)])
            // Closing first leaves TIME_WAIT here, and not on the port that the client is about to use again.
            socket.end()
          } else if (role !== 'mirror') {
            role = 'libp2p'
            listener.data(bytes)
          }
        }
      })
    }
  }
}

/** Asks the mirror at a relay's address. The local port is free again afterwards, and 0 takes any. */
export async function askMirror (network: Network, mirror: Endpoint, localPort: number, signal: AbortSignal): Promise<Mapping> {
  const socket = await network.connect(mirror, { signal, localPort })
  const { promise, resolve, reject } = Promise.withResolvers<void>()
  const onAbort = (): void => { reject(signal.reason) }
  let answer = Buffer.alloc(0)
  socket.attach({
    drain () {},
    close: () => { resolve() },
    data (bytes) {
      answer = Buffer.concat([answer, bytes])
      if (answer.length > MAX_REFLECTION) { reject(new Error('that is not an address mirror')) }
    }
  })
  socket.write([Uint8Array.of(MIRROR_REQUEST)])
  signal.addEventListener('abort', onAbort)
  try {
    await promise
    return { local: socket.local, mapped: readReflection(answer) }
  } finally {
    signal.removeEventListener('abort', onAbort)
    socket.destroy()
  }
}
