import { once } from 'node:events'
import { isIP } from 'node:net'
import { connect as connectTls } from 'node:tls'
import { WebSocket } from 'ws'
import { messageOf } from '../../../protocols/reach-error.ts'
import { WEBSOCKET_OPTIONS, fromWebSocket, toDuplex } from './adapters.ts'
import { authority, proxyFor, tunnel } from './proxy.ts'
import type { Endpoint, Socket } from '../../platform/network.ts'
import type { Platform } from '../../platform/platform.ts'
import type { Duplex } from 'node:stream'

function underTls (socket: Duplex, host: string): Duplex {
  return connectTls({ socket, host, servername: isIP(host) === 0 ? host : undefined })
}

async function openCarrier ({ network, env }: Platform, to: Endpoint, signal: AbortSignal): Promise<{ socket: Socket, stream: Duplex }> {
  const proxy = proxyFor(to, env)
  if (proxy === undefined) {
    const socket = await network.connect(to, { signal })
    return { socket, stream: toDuplex(socket) }
  }
  const isSecure = proxy.protocol === 'https:'
  const usualPort = isSecure ? 443 : 80
  const at = { host: proxy.hostname.replace(/^\[|\]$/g, ''), port: proxy.port === '' ? usualPort : Number(proxy.port) }
  let socket: Socket | undefined
  try {
    socket = await network.connect(at, { signal })
    const stream = isSecure ? underTls(toDuplex(socket), at.host) : toDuplex(socket)
    await tunnel(stream, proxy, to, signal)
    return { socket, stream }
  } catch (cause) {
    socket?.destroy()
    // With no code, so that a proxy's closed port is not taken for the peer's.
    throw new Error(`HTTPS_PROXY ${authority(at)}: ${messageOf(cause)}`, { cause })
  }
}

export async function connectWebSocket (platform: Platform, to: Endpoint, isSecure: boolean, signal: AbortSignal): Promise<Socket> {
  const { socket, stream } = await openCarrier(platform, to, signal)
  const carrier = isSecure ? underTls(stream, to.host) : stream
  const webSocket = new WebSocket(`${isSecure ? 'wss' : 'ws'}://${authority(to)}/`, { ...WEBSOCKET_OPTIONS, createConnection: () => carrier as never })
  try {
    await once(webSocket, 'open', { signal })
  } catch (err) {
    webSocket.on('error', () => {}).terminate()
    socket.destroy()
    throw err
  }
  return fromWebSocket(webSocket, socket)
}
