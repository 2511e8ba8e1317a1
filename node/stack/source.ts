import { SECOND } from '../../protocols/limits.ts'
import { TokenBucket } from '../token-bucket.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

/** What one address may cost without showing a credential: handshakes and tries at once, and then in each second. */
export const STRANGER_BURST = 256
export const STRANGER_RATE = 20

/** One IPv4 address, or one IPv6 network, since a host has its whole /64 to choose from. What comes through a relay counts apart. */
export function sourceOf (address: Multiaddr): string {
  const parts = address.getComponents()
  const [{ name, value = '' }] = parts
  const relayed = parts.some(part => part.name === 'p2p-circuit') ? 'through ' : ''
  if (name !== 'ip6') { return relayed + value }
  const [head, tail = []] = value.split('::').map(half => half === '' ? [] : half.split(':'))
  return relayed + [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail].slice(0, 4).join(':')
}

/** What an address may still spend. Members earn back more than they cost, so that a crowd behind one NAT is never held to the rate. */
export function strangerCredit (): TokenBucket {
  return new TokenBucket(STRANGER_BURST, SECOND / STRANGER_RATE)
}
