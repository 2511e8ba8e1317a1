import { once } from 'node:events'
import { createServer } from 'node:http'
import { isIPv6 } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { SECOND } from '../../protocols/limits.ts'
import { isWildcardHost } from '../stack/addresses.ts'
import { cannotListen } from '../stack/tcp-transport.ts'
import type { Events } from '../../protocols/events.ts'
import type { Endpoint } from '../platform/network.ts'
import type { AddressInfo } from 'node:net'

const MAX_CONNECTIONS = 1024

export interface HttpSide {
  url: string
  close(): Promise<void>
}

function hostAndPort ({ host, port }: Endpoint): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`
}

/** Serves a Hono app's `fetch` on a real port. */
export async function listenHttp (fetch: Parameters<typeof getRequestListener>[0], on: Endpoint, events: Events): Promise<HttpSide> {
  // By default the adapter replaces Request and Response for the whole process, which is not ours.
  const answer = getRequestListener(fetch, { overrideGlobalObjects: false })
  const server = createServer({ headersTimeout: 10 * SECOND, requestTimeout: 30 * SECOND }, (request, response) => { void answer(request, response) })
  server.maxConnections = MAX_CONNECTIONS
  server.on('drop', () => { events.refuse('http connections') })
  try {
    await once(server.listen(on), 'listening')
  } catch (err) {
    throw cannotListen(`${hostAndPort(on)} for HTTP`, err)
  }
  // A failed accept costs that connection alone.
  server.on('error', () => {})
  const { address, port } = server.address() as AddressInfo
  return {
    url: `http://${hostAndPort({ host: isWildcardHost(address) ? '127.0.0.1' : address, port })}`,
    async close () {
      const closed = once(server.close(), 'close')
      server.closeAllConnections()
      await closed
    }
  }
}
