import { isIPv4, isIPv6 } from 'node:net'
import { getNetConfig } from '@libp2p/utils'
import { CODE_P2P, multiaddr } from '@multiformats/multiaddr'
import { TCP, WebSockets, WebSocketsSecure } from '@multiformats/multiaddr-matcher'
import type { Endpoint } from '../platform/network.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

export function toMultiaddr ({ host, port }: Endpoint): Multiaddr {
  const family = isIPv6(host) ? 'ip6' : 'ip4'
  return multiaddr(`/${isIPv4(host) || isIPv6(host) ? family : 'dns'}/${host}/tcp/${port}`)
}

export function toEndpoint (address: Multiaddr): Endpoint {
  const { host, port = 0 } = getNetConfig(address)
  return { host, port }
}

/** `host:port`, as people know it. */
export function hostAndPort ({ host, port }: Endpoint): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`
}

export function describeAddress (address: Multiaddr): string {
  return hostAndPort(toEndpoint(address))
}

export function withoutPeerId (address: Multiaddr): Multiaddr {
  return address.getComponents().at(-1)?.code === CODE_P2P ? address.decapsulateCode(CODE_P2P) : address
}

export function isLoopbackHost (host: string): boolean {
  return host === '::1' || host === 'localhost' || (isIPv4(host) && host.startsWith('127.'))
}

export function isLoopbackAddress (address: Multiaddr): boolean {
  return isLoopbackHost(toEndpoint(address).host)
}

export function isWebSocket (address: Multiaddr): boolean {
  return WebSockets.exactMatch(address) || WebSocketsSecure.exactMatch(address)
}

/** An address of the peer's own, of a kind that this release speaks. */
export function isDialable (address: Multiaddr): boolean {
  return TCP.exactMatch(address) || isWebSocket(address)
}

/** How a card says "through this relay, which is at this address". */
export function joinCircuit (relay: string, at: string): string {
  return `${at}/p2p/${relay}/p2p-circuit`
}

export function splitCircuit (address: string): { relay: string, at: string } | undefined {
  const [, at, relay] = /^(.+)\/p2p\/(\w+)\/p2p-circuit(?:\/p2p\/\w+)?$/.exec(address) ?? []
  return at !== undefined && isDialable(multiaddr(at)) ? { relay, at } : undefined
}

export function isWildcardHost (host: string): boolean {
  return host === '0.0.0.0' || host === '::'
}
