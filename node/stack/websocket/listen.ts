import { createServer } from 'node:http'
import { WebSocketServer } from 'ws'
import { DIAL_TIMEOUT } from '../../../protocols/limits.ts'
import { WEBSOCKET_OPTIONS, fromWebSocket, toDuplex } from './adapters.ts'
import type { Timer } from '../../../protocols/clock.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Endpoint, Server, Socket } from '../../platform/network.ts'
import type { Platform } from '../../platform/platform.ts'
import type { Duplex } from 'node:stream'

const MAX_PENDING = 1024

/** Accepts WebSockets at any path, with no TLS. */
export async function listenWebSocket ({ network, clock }: Platform, on: Endpoint, events: Events, accept: (socket: Socket) => void): Promise<Server> {
  const pending = new Map<Duplex, { socket: Socket, timer: Timer }>()
  const settle = (duplex: Duplex): Socket | undefined => {
    const { socket, timer } = pending.get(duplex) ?? {}
    timer?.cancel()
    pending.delete(duplex)
    return socket
  }
  const upgrader = new WebSocketServer({ ...WEBSOCKET_OPTIONS, noServer: true, clientTracking: false })
  const http = createServer((_, response) => { response.writeHead(426, { upgrade: 'websocket', connection: 'close' }).end() })
  http.on('upgrade', (request, duplex, head) => {
    upgrader.handleUpgrade(request, duplex, head, webSocket => {
      const socket = settle(duplex)
      if (socket !== undefined) { accept(fromWebSocket(webSocket, socket)) }
    })
  })
  const server = await network.listen(on, socket => {
    if (pending.size >= MAX_PENDING) {
      events.refuse('connections')
      socket.destroy()
      return
    }
    const duplex = toDuplex(socket)
    pending.set(duplex, { socket, timer: clock.after(DIAL_TIMEOUT, () => { duplex.destroy() }) })
    http.emit('connection', duplex.once('close', () => { settle(duplex) }))
  })
  return {
    local: server.local,
    close () {
      server.close()
      for (const duplex of pending.keys()) { duplex.destroy() }
    }
  }
}
