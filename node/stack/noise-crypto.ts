import { createCipheriv, createDecipheriv } from 'node:crypto'
import { pureJsCrypto } from '@chainsafe/libp2p-noise'
import sodium from 'sodium-native'
import { Uint8ArrayList } from 'uint8arraylist'
import { asBuffer } from '../../protocols/bytes.ts'
import type { Random } from '../../protocols/random.ts'
import type { ICryptoInterface, KeyPair } from '@chainsafe/libp2p-noise'

const CIPHER = 'chacha20-poly1305'
const TAG = 16
const KEY = 32
/** OpenSSL is twice as fast as libsodium for each byte, and slower to set up. */
const OPENSSL_FROM = 16 * 1024

type Bytes = Parameters<ICryptoInterface['hashSHA256']>[0]

const flat = (bytes: Bytes): Buffer => asBuffer(bytes instanceof Uint8Array ? bytes : bytes.subarray())
const pieces = (bytes: Bytes): Uint8Array[] => bytes instanceof Uint8Array ? [bytes] : [...bytes]
/** Noise is built on an older major of the list, which recognises this one by a shared symbol. */
const list = (parts: Uint8Array[]): Bytes => new Uint8ArrayList(...parts) as unknown as Bytes

function keyPair (seed: Uint8Array): KeyPair {
  const publicKey = Buffer.alloc(KEY)
  sodium.crypto_scalarmult_base(publicKey, asBuffer(seed))
  return { publicKey, privateKey: seed }
}

/** Small messages are worked on in place: V8 counts new buffers against the old heap, and answers a stream of them with full collections. */
function encrypt (plaintext: Bytes, nonce: Uint8Array, ad: Uint8Array, key: Uint8Array): Bytes {
  if (plaintext.byteLength < OPENSSL_FROM) {
    const sealed = Buffer.allocUnsafe(plaintext.byteLength + TAG)
    let length = 0
    for (const piece of pieces(plaintext)) {
      sealed.set(piece, length)
      length += piece.length
    }
    sodium.crypto_aead_chacha20poly1305_ietf_encrypt(sealed, sealed.subarray(0, length), ad, null, nonce, key)
    return sealed
  }
  const cipher = createCipheriv(CIPHER, key, nonce, { authTagLength: TAG })
  if (ad.length > 0) { cipher.setAAD(ad, { plaintextLength: plaintext.byteLength }) }
  const sealed = pieces(plaintext).map(piece => cipher.update(piece))
  cipher.final()
  return list([...sealed, cipher.getAuthTag()])
}

/** After the handshake, Noise offers the ciphertext's own memory as `room`. */
function decrypt (ciphertext: Bytes, nonce: Uint8Array, ad: Uint8Array, key: Uint8Array, room?: Uint8Array): Bytes {
  const length = ciphertext.byteLength - TAG
  if (length < OPENSSL_FROM) {
    const opened = room === undefined ? Buffer.allocUnsafe(length) : asBuffer(room)
    sodium.crypto_aead_chacha20poly1305_ietf_decrypt(opened, null, flat(ciphertext), ad, nonce, key)
    return opened
  }
  const decipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: TAG })
  if (ad.length > 0) { decipher.setAAD(ad, { plaintextLength: length }) }
  decipher.setAuthTag(ciphertext.subarray(length))
  const body = ciphertext instanceof Uint8Array ? ciphertext.subarray(0, length) : ciphertext.sublist(0, length)
  const opened = pieces(body).map(piece => decipher.update(piece))
  decipher.final()
  return list(opened)
}

/** Noise's primitives: native, synchronous, and with keys from the platform's randomness. */
export function noiseCrypto (random: Random): ICryptoInterface {
  return {
    getHKDF: pureJsCrypto.getHKDF,
    hashSHA256 (data) {
      const digest = Buffer.alloc(KEY)
      sodium.crypto_hash_sha256(digest, flat(data))
      return digest
    },
    generateX25519KeyPair: () => keyPair(random.bytes(KEY)),
    generateX25519KeyPairFromSeed: keyPair,
    generateX25519SharedKey (privateKey, publicKey) {
      const shared = Buffer.alloc(KEY)
      sodium.crypto_scalarmult(shared, flat(privateKey), flat(publicKey))
      return shared
    },
    chaCha20Poly1305Encrypt: encrypt,
    chaCha20Poly1305Decrypt: decrypt
  }
}
