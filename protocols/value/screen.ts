import { MAX_VALUE_OBJECTS } from '../limits.ts'

const EXT = { undefined: 0x00, bigint: 0x42, typedArray: 0x74, date: 0xff }
/** The first byte of a typed array's body names its kind. This one is a DataView: see `escaped`. */
const ESCAPE = 17
const PROTO = Buffer.from('__proto__')
/** What a batch may add around its values. */
const SLACK_OBJECTS = 4096

/** How many bytes follow each of the tokens from 0xca (float 32) to 0xd3 (int 64). */
const NUMBER_BYTES = [4, 8, 1, 2, 4, 8, 1, 2, 4, 8]

function isProto (bytes: Buffer, at: number, length: number): boolean {
  return length === PROTO.length && bytes[at] === PROTO[0] && PROTO.compare(bytes, at, at + length) === 0
}

/** `at` is the extension's type byte. Returns whether it is an escape. */
function screenExtension (bytes: Buffer, at: number, length: number): boolean {
  const type = bytes[at]
  const known = type === EXT.undefined ? length === 1 : length > 0 && (type === EXT.bigint || type === EXT.typedArray || type === EXT.date)
  if (!known) { throw new Error(`MessagePack extension ${type} is not allowed`) }
  return type === EXT.typedArray && bytes[at + 1] === ESCAPE
}

/**
 * Checks a peer's bytes before msgpackr sees them. Whatever its options say, msgpackr compiles the
 * record shapes that it is sent, follows references, and recurses without limit.
 *
 * Returns whether the value holds an escape or a `__proto__` key, which need the slower decoder.
 */
// eslint-disable-next-line complexity -- one branch for each family of MessagePack token
export function screen (bytes: Buffer, maxDepth: number): boolean {
  const enclosing: number[] = []
  let left = 1
  let at = 0
  let objects = 0
  let special = false

  while (left > 0) {
    if (at >= bytes.length) { throw new Error('MessagePack value is cut short') }
    const token = bytes[at++]
    let children = -1
    left--

    if (token < 0x80 || token >= 0xe0 || token === 0xc0 || token === 0xc2 || token === 0xc3) {
      // The token is the whole value.
    } else if (token < 0xa0) {
      children = token < 0x90 ? 2 * (token & 0x0f) : token & 0x0f
    } else if (token < 0xc0 || (token >= 0xd9 && token <= 0xdb)) {
      const width = token < 0xc0 ? 0 : 1 << (token - 0xd9)
      const length = width === 0 ? token & 0x1f : bytes.readUIntBE(at, width)
      special ||= isProto(bytes, at + width, length)
      at += width + length
    } else if (token >= 0xdc) {
      const width = 2 << (token & 1)
      children = bytes.readUIntBE(at, width) * (token >= 0xde ? 2 : 1)
      at += width
    } else if (token >= 0xca && token <= 0xd3) {
      at += NUMBER_BYTES[token - 0xca]
    } else if (token >= 0xc4 && token <= 0xc6) {
      const width = 1 << (token - 0xc4)
      at += width + bytes.readUIntBE(at, width)
      objects++
    } else if (token === 0xc1) {
      throw new Error('0xc1 is not MessagePack')
    } else {
      const width = token >= 0xd4 ? 0 : 1 << (token - 0xc7)
      const length = width === 0 ? 1 << (token - 0xd4) : bytes.readUIntBE(at, width)
      special = screenExtension(bytes, at + width, length) || special
      if (bytes[at + width] !== EXT.undefined) { objects++ }
      at += width + 1 + length
    }

    if (children >= 0) {
      if (enclosing.push(left) > maxDepth) { throw new Error('value is nested too deep') }
      left = children
      objects++
    }
    while (left === 0 && enclosing.length > 0) { left = enclosing.pop() ?? 0 }
  }

  if (objects > MAX_VALUE_OBJECTS + SLACK_OBJECTS) { throw new Error('value holds too many objects') }
  if (at !== bytes.length) { throw new Error('MessagePack value does not end where its bytes do') }
  return special
}
