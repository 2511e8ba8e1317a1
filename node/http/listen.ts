import { once } from 'node:events'
import { IncomingMessage, createServer } from 'node:http'
import { getRequestListener } from '@hono/node-server'
import { SECOND } from '../../protocols/limits.ts'
import { systemPlatform } from '../platform/system.ts'
import { hostAndPort, isWildcardHost } from '../stack/addresses.ts'
import { cannotListen } from '../stack/tcp-transport.ts'
import { allowList } from './allow-list.ts'
import { tlsServer } from './tls-server.ts'
import type { HttpAccess } from './settings.ts'
import type { Events } from '../../protocols/events.ts'
import type { Endpoint } from '../platform/network.ts'
import type { Platform } from '../platform/platform.ts'
import type { RequestListener } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'
import type { Duplex } from 'node:stream'

const MAX_CONNECTIONS = 1024
const TIMEOUTS = { headersTimeout: 10 * SECOND, requestTimeout: 30 * SECOND }
/** Proxies commonly reuse an idle connection for 60 s, and a request that meets its closing is lost. Idle ones must not fill the server, though. */
const KEEP_ALIVE = { roomy: 75 * SECOND, crowded: 5 * SECOND }

export interface HttpSide {
  url: string
  close(): Promise<void>
}

export interface HttpHandlers {
  request: RequestListener
  upgrade?(request: IncomingMessage, socket: Duplex, head: Buffer): void
}

/** Java and curl offer an upgrade to HTTP/2 with ordinary requests, which Node would hand to the `upgrade` listener. */
class PlainUnlessWebSocket extends IncomingMessage {
  declare private asksUpgrade: boolean

  get upgrade (): boolean { return this.asksUpgrade && this.headers.upgrade?.toLowerCase() === 'websocket' }
  set upgrade (asks: boolean) { this.asksUpgrade = asks }
}

/** Serves a Hono app's `fetch` on a real port. */
export async function listenHttp (fetch: Parameters<typeof getRequestListener>[0], on: Endpoint & HttpAccess, events: Events, platform: Platform = systemPlatform()): Promise<HttpSide> {
  // By default the adapter replaces Request and Response for the whole process, which is not ours.
  const answer = getRequestListener(fetch, { overrideGlobalObjects: false })
  return serveHttp({ request: (request, response) => { void answer(request, response) } }, on, events, platform)
}

export async function serveHttp ({ request, upgrade }: HttpHandlers, on: Endpoint & HttpAccess, events: Events, platform: Platform): Promise<HttpSide> {
  const isSecure = (on.cert ?? on.key ?? on.clientCa) !== undefined
  const options = { ...TIMEOUTS, IncomingMessage: upgrade === undefined ? IncomingMessage : PlainUnlessWebSocket }
  const server = isSecure ? tlsServer(on, options, events, platform) : createServer(options)
  // The server's own list leaves out those in mid-handshake, and those that were upgraded.
  const sockets = new Set<Socket>()
  const fitKeepAlive = (): void => { server.keepAliveTimeout = sockets.size > MAX_CONNECTIONS / 2 ? KEEP_ALIVE.crowded : KEEP_ALIVE.roomy }
  server.on('request', request)
  if (upgrade !== undefined) { server.on('upgrade', upgrade) }
  const isAllowed = on.allow === undefined ? () => true : allowList([on.allow].flat())
  server.on('connection', (socket: Socket) => {
    if (isAllowed(socket.remoteAddress ?? '')) {
      sockets.add(socket.once('close', () => {
        sockets.delete(socket)
        fitKeepAlive()
      }))
      fitKeepAlive()
    } else {
      events.refuse('http address')
      socket.destroy()
    }
  })
  server.maxConnections = MAX_CONNECTIONS
  server.on('drop', () => { events.refuse('http connections') })
  try {
    await once(server.listen(on.port, on.host), 'listening')
  } catch (err) {
    throw cannotListen(`${hostAndPort(on)} for HTTP`, err)
  }
  // A failed accept costs that connection alone.
  server.on('error', () => {})
  const { address, port } = server.address() as AddressInfo
  return {
    url: `${isSecure ? 'https' : 'http'}://${hostAndPort({ host: isWildcardHost(address) ? '127.0.0.1' : address, port })}`,
    async close () {
      const closed = once(server.close(), 'close')
      for (const socket of sockets) { socket.destroy() }
      await closed
    }
  }
}
