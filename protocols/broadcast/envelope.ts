import { z } from 'zod'
import { KiB, MAX_VALUE_BYTES } from '../limits.ts'
import { SignedKind, bytes } from '../signing.ts'
import { decode, pack } from '../value/codec.ts'
import { sealingKey } from './sealing.ts'
import { topicName } from './topic.ts'

/** A larger value does not ride in an envelope, but is fetched by its hashes. */
export const MAX_INLINE_BYTES = 64 * KiB
export const PIECE_BYTES = 512 * KiB
export const MAX_BATCH = 2048
export const MAX_ENVELOPE_BYTES = 256 * KiB

/** Counts the messages of one feed, from 0. */
export const position = z.number().int().nonnegative()
export const feedId = z.string().max(32)
export const pieceHash = z.string().max(64)

const content = z.object({
  /** A feed is what one run of one publisher sends to the subscribers of one pattern. */
  feed: feedId,
  /** It holds the messages from `first` up to, but not including, `end`. */
  first: position,
  end: position,
  /** Which of the feed's keys opens `sealed`. */
  key: position,
  sealed: bytes
}).refine(({ first, end }) => end > first && end - first <= MAX_BATCH)

export type Envelope = z.output<typeof content>

export const ENVELOPE = new SignedKind('envelope', 1, content)

/** Each piece is sealed with `key`, and named by the hash of the result. */
const body = z.object({ key: sealingKey, pieces: z.array(pieceHash).min(1).max(MAX_VALUE_BYTES / PIECE_BYTES), urgent: z.boolean() })

export type Body = z.output<typeof body>

/** What neighbouring messages have in common. A handler's messages carry its trace and session. */
const heading = z.object({ topic: topicName, traceId: z.string().max(64).optional(), session: z.string().max(256).optional() })

export type Heading = z.output<typeof heading>

const batch = z.tuple([z.array(z.tuple([heading, position])).max(MAX_BATCH), bytes.or(body)], z.unknown())

export interface Batch {
  /** Each heading, and how many messages in a row have it. */
  runs: Array<[Heading, number]>
  /** An encoded array of the values, or where to get the one large value. */
  values: Buffer | Body
}

export function writeBatch (runs: Batch['runs'], values: Buffer[] | Body): Buffer {
  return pack([runs, Array.isArray(values) ? joinValues(values) : values])
}

export function readBatch (plain: Buffer, count: number): Batch {
  const [runs, values] = batch.parse(decode(plain))
  if (runs.reduce((sum, [, length]) => sum + length, 0) !== count) { throw new Error('the batch does not hold what its envelope says') }
  return { runs, values }
}

/** Encoded values, behind the header of a MessagePack array, are that array. */
export function joinValues (values: Buffer[], count = values.length): Buffer {
  return Buffer.concat([Buffer.from([0xdc, count >> 8, count & 0xff]), ...values])
}

export function readValues (joined: Buffer, count: number): unknown[] {
  const values = decode(joined, 1)
  if (!Array.isArray(values) || values.length !== count) { throw new Error('the batch does not hold what its envelope says') }
  return values
}
