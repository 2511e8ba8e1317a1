import sodium from 'sodium-native'
import { bytes } from '../signing.ts'
import type { Random } from '../random.ts'

export const KEY_BYTES = 32
const NONCE_BYTES = 24
const TAG_BYTES = 16
const HASH_BYTES = 32

export const sealingKey = bytes.refine(key => key.length === KEY_BYTES)

/** XSalsa20-Poly1305, with the nonce in front. */
export function seal (plain: Buffer, key: Buffer, random: Random): Buffer {
  const sealed = Buffer.allocUnsafe(NONCE_BYTES + TAG_BYTES + plain.length)
  random.bytes(NONCE_BYTES).copy(sealed)
  sodium.crypto_secretbox_easy(sealed.subarray(NONCE_BYTES), plain, sealed.subarray(0, NONCE_BYTES), key)
  return sealed
}

export function unseal (sealed: Buffer, key: Buffer): Buffer {
  const plain = Buffer.allocUnsafe(sealed.length - NONCE_BYTES - TAG_BYTES)
  if (!sodium.crypto_secretbox_open_easy(plain, sealed.subarray(NONCE_BYTES), sealed.subarray(0, NONCE_BYTES), key)) { throw new Error('the key does not open it') }
  return plain
}

/** BLAKE2b. */
export function hashOf (data: Buffer): Buffer {
  const hash = Buffer.allocUnsafe(HASH_BYTES)
  sodium.crypto_generichash(hash, data)
  return hash
}
