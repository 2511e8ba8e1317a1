import { multiaddr } from '@multiformats/multiaddr'
import { z } from 'zod'

export function isMultiaddr (text: string): boolean {
  try {
    return multiaddr(text).getComponents().length > 0
  } catch {
    return false
  }
}

export const MAX_ADDRESSES = 32

/** Addresses from a peer. Kinds that this release cannot read are left out. */
export const addressList = z.array(z.string().max(512)).max(MAX_ADDRESSES).transform(addresses => addresses.filter(isMultiaddr))
