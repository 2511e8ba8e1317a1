import { privateKeyFromRaw, publicKeyFromRaw } from '@libp2p/crypto/keys'
import { peerIdFromPublicKey } from '@libp2p/peer-id'
import sodium from 'sodium-native'
import { z } from 'zod'
import { asBuffer } from './bytes.ts'
import { ReachError } from './reach-error.ts'
import { decode, encode, INPUT, pack } from './value/codec.ts'
import type { PrivateKey } from '@libp2p/interface'

export const SEED_BYTES = 32

export const bytes = z.custom<Uint8Array>(value => value instanceof Uint8Array, 'must be bytes').transform(asBuffer)

/** An Ed25519 key. Its peer id names it everywhere. */
export class SigningKey {
  readonly id: string
  readonly publicKey = Buffer.alloc(sodium.crypto_sign_PUBLICKEYBYTES)
  readonly #secret = Buffer.alloc(sodium.crypto_sign_SECRETKEYBYTES)

  constructor (seed: Uint8Array) {
    sodium.crypto_sign_seed_keypair(this.publicKey, this.#secret, asBuffer(seed))
    this.id = idOf(this.publicKey)
  }

  sign (message: Buffer): Buffer {
    const signature = Buffer.alloc(sodium.crypto_sign_BYTES)
    sodium.crypto_sign_detached(signature, message, this.#secret)
    return signature
  }

  /** Opens what `seal` made for this key, or throws. */
  unseal (sealed: Buffer): Buffer {
    const [publicKey, secret] = [Buffer.alloc(sodium.crypto_box_PUBLICKEYBYTES), Buffer.alloc(sodium.crypto_box_SECRETKEYBYTES)]
    sodium.crypto_sign_ed25519_pk_to_curve25519(publicKey, this.publicKey)
    sodium.crypto_sign_ed25519_sk_to_curve25519(secret, this.#secret)
    const message = Buffer.alloc(sealed.length - sodium.crypto_box_SEALBYTES)
    if (!sodium.crypto_box_seal_open(message, sealed, publicKey, secret)) { throw new Error('the seal is broken') }
    return message
  }

  forLibp2p (): PrivateKey {
    return privateKeyFromRaw(this.#secret)
  }
}

function idOf (publicKey: Uint8Array): string {
  return peerIdFromPublicKey(publicKeyFromRaw(publicKey)).toString()
}

export interface Opened<Content> {
  content: Content
  /** The peer id of the key that signed it. */
  signer: string
}

const envelope = z.tuple([z.number(), bytes, bytes, bytes], z.unknown())

/** The one way in which anything that a third party stores or passes on is signed. */
export class SignedKind<Schema extends z.ZodType> {
  private readonly domain: Buffer

  /** The name and version are signed too, so that one kind can never pass for another. */
  constructor (private readonly name: string, private readonly version: number, private readonly schema: Schema) {
    this.domain = Buffer.from(`agent-reach/${name}/${version}\n`)
  }

  sign (content: z.input<Schema>, key: SigningKey): Buffer {
    const body = encode(content, { ...INPUT, name: this.name })
    // A copy, since it may be kept for long, and would hold the packer's whole buffer.
    return Buffer.from(pack([this.version, key.publicKey, body, key.sign(Buffer.concat([this.domain, body]))]))
  }

  /** Throws unless the signature holds. Whether the signer may sign this is for the caller to check. */
  open (signed: Uint8Array): Opened<z.output<Schema>> {
    const [version, publicKey, body, signature] = envelope.parse(decode(signed))
    if (version !== this.version) {
      throw new ReachError('VERSION_MISMATCH', `this ${this.name} has format ${version}, and this release reads format ${this.version}. Upgrade agent-reach.`)
    }
    if (!sodium.crypto_sign_verify_detached(signature, Buffer.concat([this.domain, body]), publicKey)) {
      throw new Error(`the ${this.name}'s signature is wrong`)
    }
    return { content: this.schema.parse(decode(body)), signer: idOf(publicKey) }
  }
}
