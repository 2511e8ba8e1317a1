import { z } from 'zod'
import { KiB } from '../limits.ts'
import { SignedKind, bytes } from '../signing.ts'
import { MAX_BATCH } from './batch.ts'
import { hashOf, seal, sealedLength } from './sealing.ts'
import type { Random } from '../random.ts'
import type { SigningKey } from '../signing.ts'

export const MAX_ENVELOPE_BYTES = 256 * KiB
/** The most that a signed label takes. */
const LABEL_ROOM = 256

/** Counts the messages of one feed, from 0. */
export const position = z.number().int().nonnegative()
export const feedId = z.string().max(32)

const label = z.object({
  /** A feed is what one run of one publisher sends to the subscribers of one pattern. */
  feed: feedId,
  /** It holds the messages from `first` up to, but not including, `end`. */
  first: position,
  end: position,
  /** Which of the feed's keys opens it. */
  key: position,
  /** Of the sealed batch. Ed25519 is several times slower over the batch itself. */
  hash: bytes
}).refine(({ first, end }) => end > first && end - first <= MAX_BATCH, `an envelope holds 1 to ${MAX_BATCH} messages`)

type Label = Omit<z.output<typeof label>, 'hash'>

const LABEL = new SignedKind('envelope', 1, label)

/** One whose signature holds. Whether its signer may publish is for the reader to check. */
export interface Envelope extends Label {
  signer: string
  sealed: Buffer
}

/** An envelope as it travels: the length of its signed label in two bytes, the label, and the sealed batch. */
export class Parcel {
  static write (fields: Label, batch: Uint8Array[], key: Buffer, signer: SigningKey, random: Random): Parcel {
    const room = Buffer.allocUnsafe(2 + LABEL_ROOM + sealedLength(batch))
    const hash = hashOf(seal(batch, key, random, room.subarray(2 + LABEL_ROOM)))
    const signed = LABEL.sign({ ...fields, hash }, signer)
    const bytes = room.subarray(LABEL_ROOM - signed.length)
    bytes.set(signed, bytes.writeUInt16BE(signed.length))
    return new Parcel(bytes, hash)
  }

  private readonly sealedAt: number
  private readonly hash: Buffer

  constructor (readonly bytes: Buffer, hash?: Buffer) {
    this.sealedAt = bytes.length < 2 ? 0 : 2 + bytes.readUInt16BE(0)
    this.hash = hash ?? hashOf(bytes.subarray(this.sealedAt))
  }

  /** It covers every byte, so an altered copy cannot pass for one already seen. */
  get id (): Buffer {
    return hashOf(Buffer.concat([this.bytes.subarray(0, this.sealedAt), this.hash]))
  }

  /** Throws unless it is as its signer wrote it. */
  open (): Envelope {
    const { bytes, sealedAt } = this
    if (bytes.length > MAX_ENVELOPE_BYTES) { throw new Error('the envelope is too large') }
    const { content: { hash, ...fields }, signer } = LABEL.open(bytes.subarray(2, sealedAt))
    if (!hash.equals(this.hash)) { throw new Error('the envelope does not hold what was signed') }
    return { ...fields, signer, sealed: bytes.subarray(sealedAt) }
  }
}
