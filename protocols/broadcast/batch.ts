import { z } from 'zod'
import { KiB, MAX_VALUE_BYTES } from '../limits.ts'
import { MAX_TRACESTATE } from '../trace.ts'
import { decode, pack } from '../value/codec.ts'
import { sealingKey } from './sealing.ts'
import { topicName } from './topic.ts'

/** A larger value does not ride in an envelope, but is fetched by its hashes. */
export const MAX_INLINE_BYTES = 64 * KiB
export const PIECE_BYTES = 512 * KiB
export const MAX_BATCH = 2048

export const pieceHash = z.string().max(64)

/** Each piece is sealed with `key`, and named by the hash of the result. */
const body = z.object({ key: sealingKey, pieces: z.array(pieceHash).min(1).max(MAX_VALUE_BYTES / PIECE_BYTES), urgent: z.boolean() })

export type Body = z.output<typeof body>

/** What neighbouring messages have in common. A message may carry a trace, and a handler's carries its session. */
const heading = z.object({ topic: topicName, traceparent: z.string().max(64).optional(), tracestate: z.string().max(MAX_TRACESTATE).optional(), session: z.string().max(256).optional() })

export type Heading = z.output<typeof heading>

const contents = z.object({ runs: z.array(z.tuple([heading, z.number().int().positive()])).max(MAX_BATCH), body: body.optional() })

export interface Batch {
  /** Each heading, and how many messages in a row have it. */
  runs: Array<[Heading, number]>
  /** An encoded array of the values, or where to get the one large value. */
  values: Buffer | Body
}

/** The parts of: the length of its contents, those, and the values. */
export function writeBatch (runs: Batch['runs'], values: Buffer[] | Body): Uint8Array[] {
  const isInline = Array.isArray(values)
  const listed = pack(isInline ? { runs } : { runs, body: values })
  const length = Buffer.allocUnsafe(4)
  length.writeUInt32BE(listed.length)
  return isInline ? [length, listed, arrayHeader(values.length), ...values] : [length, listed]
}

export function readBatch (plain: Buffer, count: number): Batch {
  const valuesAt = 4 + plain.readUInt32BE(0)
  const { runs, body } = contents.parse(decode(plain.subarray(4, valuesAt)))
  if (runs.reduce((sum, [, length]) => sum + length, 0) !== count) { throw new Error('the batch does not hold what its envelope says') }
  return { runs, values: body ?? plain.subarray(valuesAt) }
}

/** Encoded values, behind the header of a MessagePack array, are that array. */
export function arrayHeader (count: number): Buffer {
  return Buffer.from([0xdc, count >> 8, count & 0xff])
}

export function readValues (joined: Buffer, count: number): unknown[] {
  const values = decode(joined, 1)
  if (!Array.isArray(values) || values.length !== count) { throw new Error('the batch does not hold what its envelope says') }
  return values
}
