import { multiaddr } from '@multiformats/multiaddr'
import { isWebSocket, isWildcardHost, toEndpoint } from './addresses.ts'
import type { Database } from '../database.ts'
import type { Network } from '../platform/network.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

async function freePort (network: Network, host: string, port: number): Promise<number | undefined> {
  try {
    const server = await network.listen({ host, port }, socket => { socket.destroy() })
    server.close()
    return server.local.port
  } catch {
    return undefined
  }
}

/** Members know a hub or a DHT server by its address, so where any port would do, it takes the one that it had before. */
export async function stickyPorts (listen: string[], database: Database, network: Network): Promise<string[]> {
  return Promise.all(listen.map(async address => {
    const { host, port } = toEndpoint(multiaddr(address))
    const before = database.setting(`port ${address}`)
    const again = port === 0 && before !== undefined ? await freePort(network, host, Number(before.toString())) : undefined
    return again === undefined ? address : address.replace('/tcp/0', `/tcp/${again}`)
  }))
}

export function rememberPorts (listen: string[], bound: Multiaddr[], database: Database): void {
  const fixed = new Set(listen.map(address => toEndpoint(multiaddr(address)).port))
  const chosen = bound.map(address => ({ ...toEndpoint(address), isWeb: isWebSocket(address) })).filter(({ port }) => !fixed.has(port))
  for (const address of listen) {
    const wanted = toEndpoint(multiaddr(address))
    const got = chosen.find(({ host, isWeb }) => isWeb === isWebSocket(multiaddr(address)) && (host === wanted.host || isWildcardHost(wanted.host)))
    if (wanted.port === 0 && got !== undefined) { database.set(`port ${address}`, Buffer.from(String(got.port))) }
  }
}
