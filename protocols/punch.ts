import { z } from 'zod'
import { addressList } from './address.ts'
import { service } from './call/service.ts'

const endpoint = z.object({ host: z.union([z.ipv4(), z.ipv6()]), port: z.number().int().min(1).max(65535) })

type Endpoint = z.output<typeof endpoint>

/** Over a relay: "I cannot dial you, so dial me." The answer does not wait for the dial. */
export const DIAL_BACK = service('$punch.dial-back', z.object({ addresses: addressList }), z.unknown())

/** The peer takes a local port, and answers with what its NAT maps that to. */
export const PREPARE = service('$punch.prepare', z.unknown(), z.object({ mapped: endpoint, isBehindNat: z.boolean() }))

/** The peer connects from that port at once, and the asker half a round trip after asking, so that the two SYNs cross. */
export const PUNCH = service('$punch.go', z.object({ mapped: endpoint }), z.unknown())

/** The address mirror shares a relay's TCP port. No libp2p connection starts with this byte. */
export const MIRROR_REQUEST = 0
export const MAX_REFLECTION = 128

export function writeReflection ({ host, port }: Endpoint): Uint8Array {
  return Buffer.from(JSON.stringify({ host, port }))
}

export function readReflection (bytes: Buffer): Endpoint {
  return endpoint.parse(JSON.parse(bytes.toString()))
}
