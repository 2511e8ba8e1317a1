import { asBuffer } from '../bytes.ts'
import { KiB, MAX_VALUE_BYTES, MiB } from '../limits.ts'
import { Assembly } from './assembly.ts'

/** A record is a type byte, a 24-bit length and a body. */
export const RECORD_HEADER = 4
/** A message's only part, or its last. */
export const LAST = 0
/** A part with more to follow. */
export const CHUNK = 1
/** Credit: the count of message bytes read so far, in 48 bits. */
const RECEIVED = 2

/** With its own header, yamux's and a window update, a chunk fills one Noise frame. */
export const CHUNK_BYTES = 63 * KiB
/** The reader gives credit whenever it has read this much. */
export const CREDIT_EVERY = 16 * KiB
/** One value, and the batch that was gathered before it. */
const MAX_MESSAGE = MAX_VALUE_BYTES + MiB

export function writeRecordHeader (target: Buffer, type: number, length: number): Buffer {
  target.writeUInt32BE(type * 2 ** 24 + length)
  return target
}

export function receivedRecord (total: number): Buffer {
  const record = writeRecordHeader(Buffer.allocUnsafe(RECORD_HEADER + 6), RECEIVED, 6)
  record.writeUIntBE(total, RECORD_HEADER, 6)
  return record
}

export interface RecordSink {
  /** The bytes are valid only until this returns. */
  message(bytes: Buffer): void
  /** The peer has read this many of our bytes. */
  credited(total: number): void
  /** The peer is owed credit for this many of its bytes. */
  owe(total: number): void
}

/** Turns a stream's bytes into whole messages. Throws on a malformed record. */
export class RecordReader {
  private header: Buffer | undefined
  private type = LAST
  /** Body bytes still to come, or -1 between records. */
  private left = -1
  private readonly message = new Assembly()
  private credit: Buffer[] = []
  private total = 0
  private reported = 0

  constructor (private readonly sink: RecordSink) {}

  read (piece: Uint8Array): void {
    const bytes = this.header === undefined ? asBuffer(piece) : Buffer.concat([this.header, piece])
    this.header = undefined
    let at = 0
    while (at < bytes.length) {
      if (this.left === -1) {
        if (bytes.length - at < RECORD_HEADER) {
          this.header = bytes.subarray(at)
          return
        }
        this.begin(bytes[at], bytes.readUIntBE(at + 1, 3))
        at += RECORD_HEADER
      }
      const end = Math.min(bytes.length, at + this.left)
      this.take(bytes.subarray(at, end))
      at = end
    }
  }

  private begin (type: number, length: number): void {
    if (length > CHUNK_BYTES) { throw new Error(`a record of ${length} bytes is too long`) }
    if (type <= CHUNK && this.message.length + length > MAX_MESSAGE) { throw new Error('a message is too long') }
    this.type = type
    this.left = length
  }

  /** Records of unknown types are skipped, so that a newer peer can add some. */
  private take (bytes: Buffer): void {
    if (this.type <= CHUNK) {
      this.message.add(bytes)
      this.total += bytes.length
    } else if (this.type === RECEIVED) {
      this.credit.push(bytes)
    }
    this.left -= bytes.length
    if (this.left === 0) { this.finish() }
  }

  private finish (): void {
    this.left = -1
    if (this.type === RECEIVED) {
      this.sink.credited(Buffer.concat(this.credit.splice(0)).readUIntBE(0, 6))
    } else if (this.total - this.reported >= CREDIT_EVERY) {
      this.sink.owe(this.reported = this.total)
    }
    if (this.type === LAST) { this.sink.message(this.message.take()) }
  }
}
