import { noise } from '@chainsafe/libp2p-noise'
import { noiseCrypto } from './noise-crypto.ts'
import type { Random } from '../../protocols/random.ts'
import type { ConnectionEncrypter, SecuredConnection } from '@libp2p/interface'
import type { Uint8ArrayList } from 'uint8arraylist'

/** With its length still to come, even an empty message is not whole, so the decoder waits. */
function lengthDecoder (unread: Uint8ArrayList): number {
  return unread.byteLength < 2 ? 0 : unread.get(0) << 8 | unread.get(1)
}

/** Stock Noise learns that it has read everything by throwing, which costs a stack trace for every packet. */
function withoutThrowing<Secured extends SecuredConnection> (secured: Secured): Secured {
  // The field is private, so a later release may lack it, and is then only slower.
  Object.assign((secured.connection as { decoder?: object }).decoder ?? {}, { lengthDecoder })
  return secured
}

/** Stock Noise on the wire, with less work for each packet. */
export function quickNoise (random: Random): (components: Parameters<ReturnType<typeof noise>>[0]) => ConnectionEncrypter {
  return components => {
    const inner = noise({ crypto: noiseCrypto(random) })(components)
    return {
      protocol: inner.protocol,
      secureInbound: async (connection, options) => withoutThrowing(await inner.secureInbound(connection, options)),
      secureOutbound: async (connection, options) => withoutThrowing(await inner.secureOutbound(connection, options))
    }
  }
}
