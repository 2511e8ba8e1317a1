import { peerIdFromString } from '@libp2p/peer-id'
import sodium from 'sodium-native'
import { asBuffer } from './bytes.ts'
import type { Random } from './random.ts'

/**
 * libsodium's sealed box, which only the holder of a peer id's key can open, with `SigningKey.unseal`.
 * It is put together here because `crypto_box_seal` draws randomness that the simulator cannot seed.
 */
export function seal (message: Buffer, to: string, random: Random): Buffer {
  const { publicKey } = peerIdFromString(to)
  if (publicKey?.type !== 'Ed25519') { throw new Error(`${to} holds no Ed25519 key`) }
  const recipient = Buffer.alloc(sodium.crypto_box_PUBLICKEYBYTES)
  sodium.crypto_sign_ed25519_pk_to_curve25519(recipient, asBuffer(publicKey.raw))

  const sealed = Buffer.alloc(message.length + sodium.crypto_box_SEALBYTES)
  const [ephemeral, secret] = [sealed.subarray(0, sodium.crypto_box_PUBLICKEYBYTES), Buffer.alloc(sodium.crypto_box_SECRETKEYBYTES)]
  sodium.crypto_box_seed_keypair(ephemeral, secret, random.bytes(sodium.crypto_box_SEEDBYTES))
  const nonce = Buffer.alloc(sodium.crypto_box_NONCEBYTES)
  sodium.crypto_generichash(nonce, Buffer.concat([ephemeral, recipient]))
  sodium.crypto_box_easy(sealed.subarray(ephemeral.length), message, nonce, recipient, secret)
  return sealed
}
