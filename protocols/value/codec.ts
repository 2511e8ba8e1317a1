import { Packr, RESET_BUFFER_MODE, Unpackr } from 'msgpackr'
import { asBuffer } from '../bytes.ts'
import { KiB, MAX_VALUE_BYTES, MAX_VALUE_DEPTH, MiB } from '../limits.ts'
import { screen } from './screen.ts'
import { SendableWalk, tooLarge } from './sendable.ts'
import type { ValueRole } from './sendable.ts'

export const INPUT: ValueRole = { name: 'input', invalid: 'INVALID_INPUT', maxBytes: MAX_VALUE_BYTES }
export const OUTPUT: ValueRole = { name: 'output', invalid: 'INVALID_OUTPUT', maxBytes: MAX_VALUE_BYTES }

/** Null, packed: the value of a frame that has none. */
export const NIL = Uint8Array.of(0xc0)

const packr = new Packr({ useRecords: false, variableMapSize: true, moreTypes: true, copyBuffers: true })
const mapUnpackr = new Unpackr({ useRecords: false, mapsAsObjects: false, copyBuffers: true })

/** msgpackr packs into a buffer several times the size of its largest value. From here, that is used again, and the value copied out. */
const COPY_FROM = 64 * KiB
/** A buffer past this is not worth keeping, and goes with its value. */
const LARGEST_BUFFER = 32 * MiB
/** The bytes that one character can take. Pages that are never written take no memory. */
const GROWTH = 3
/** For headers, and the margin that msgpackr keeps. A byte too few, and it copies the whole buffer into a larger one. */
const SLACK = 64 * KiB

/** Stands for a user's value that `encode` has packed already. */
export class Encoded {
  constructor (readonly bytes: Buffer) {}
}

/** Packs what this package built itself, unchecked. */
export function pack (value: unknown): Buffer {
  return packr.pack(value)
}

/** Packs a user's value as it is now, or throws an error that names the field that cannot be sent. */
export function encode (value: unknown, role: ValueRole): Buffer {
  const walk = new SendableWalk(role)
  const sendable = walk.run(value)
  if (walk.bytes > role.maxBytes) { throw tooLarge(role) }
  const bytes = walk.bytes < COPY_FROM ? packr.pack(sendable) : packLarge(sendable, walk.bytes)
  if (bytes.length > role.maxBytes) { throw tooLarge(role) }
  return bytes
}

function packLarge (value: unknown, leastBytes: number): Buffer {
  // Growing a buffer to this size would copy the value more than once.
  if (GROWTH * leastBytes > LARGEST_BUFFER) { packr.useBuffer(Buffer.allocUnsafeSlow(GROWTH * leastBytes + SLACK)) }
  const bytes = packr.pack(value, RESET_BUFFER_MODE)
  if (bytes.buffer.byteLength <= LARGEST_BUFFER) { return Buffer.from(bytes) }
  packr.useBuffer(Buffer.allocUnsafeSlow(8 * KiB))
  return bytes
}

/** Unpacks untrusted bytes, or throws. `wrapping` is how many levels of ours stand around users' values. */
export function decode (bytes: Uint8Array, wrapping = 0): unknown {
  const source = asBuffer(bytes)
  return screen(source, MAX_VALUE_DEPTH + wrapping) ? restore(mapUnpackr.unpack(source)) : packr.unpack(source)
}

function restore (value: unknown): unknown {
  if (Array.isArray(value)) { return value.map(restore) }
  // `fromEntries` defines its keys, so `__proto__` stays data.
  if (value instanceof Map) { return Object.fromEntries([...value].map(([key, field]) => [String(restore(key)), restore(field)])) }
  if (!(value instanceof DataView)) { return value }
  const json = new TextDecoder().decode(value)
  if (json !== '-0' && !json.startsWith('"')) { throw new Error('an escape holds neither a string nor -0') }
  return JSON.parse(json)
}
