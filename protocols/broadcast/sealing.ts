import { hash } from 'node:crypto'
import sodium from 'sodium-native'
import { bytes } from '../signing.ts'
import type { Random } from '../random.ts'

export const KEY_BYTES = 32
const NONCE_BYTES = 24
const TAG_BYTES = 16

export const sealingKey = bytes.refine(key => key.length === KEY_BYTES)

export function sealedLength (plain: Uint8Array[]): number {
  return plain.reduce((sum, { length }) => sum + length, NONCE_BYTES + TAG_BYTES)
}

/** XSalsa20-Poly1305, with the nonce in front. The parts are joined and encrypted in `sealed` itself. */
export function seal (plain: Uint8Array[], key: Buffer, random: Random, sealed = Buffer.allocUnsafe(sealedLength(plain))): Buffer {
  let at = NONCE_BYTES + TAG_BYTES
  for (const part of plain) {
    sealed.set(part, at)
    at += part.length
  }
  sealed.set(random.bytes(NONCE_BYTES))
  sodium.crypto_secretbox_easy(sealed.subarray(NONCE_BYTES), sealed.subarray(NONCE_BYTES + TAG_BYTES), sealed.subarray(0, NONCE_BYTES), key)
  return sealed
}

export function unseal (sealed: Buffer, key: Buffer): Buffer {
  const plain = Buffer.allocUnsafe(sealed.length - NONCE_BYTES - TAG_BYTES)
  if (!sodium.crypto_secretbox_open_easy(plain, sealed.subarray(NONCE_BYTES), sealed.subarray(0, NONCE_BYTES), key)) { throw new Error('the key does not open it') }
  return plain
}

export function hashOf (data: Buffer): Buffer {
  return hash('sha256', data, 'buffer')
}
