import { asBuffer } from '../protocols/bytes.ts'
import { quote } from '../protocols/field-path.ts'
import { KiB, MAX_VALUE_DEPTH, MAX_VALUE_OBJECTS } from '../protocols/limits.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { Readable } from 'node:stream'

const UTF8 = new TextDecoder('utf-8', { fatal: true })

const [QUOTE, BACKSLASH, OPEN, CLOSE] = Buffer.from('"\\{}')
/** Room for a protocol's envelope around a value. The codec has the last word. */
const ENVELOPE_DEPTH = 16

/** Reads JSON of at most `limit` bytes, with or without a byte order mark. Blank input is undefined. */
export async function readJson (source: Readable, limit: number, what: string): Promise<unknown> {
  const pieces: Buffer[] = []
  let length = 0
  // A destroyed request would take the socket, and so the refusal, with it.
  for await (const piece of source.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    length += piece.length
    if (length > limit) { throw new ReachError('TOO_LARGE', `${what} may take at most ${limit.toLocaleString('en')} bytes.`) }
    pieces.push(piece)
  }
  return parseJson(Buffer.concat(pieces, length), what)
}

/** Parsing megabytes of brackets takes seconds and a gigabyte, so what no agent could be sent is refused first. */
export function checkNesting (json: Uint8Array, what: string): void {
  if (json.length < 64 * KiB) { return }
  const bytes = asBuffer(json)
  for (let at = 0, depth = 0, objects = 0; at < bytes.length; at++) {
    // Square brackets differ from curly ones in this bit alone.
    const bracket = bytes[at] | 0x20
    if (bytes[at] === QUOTE) {
      at = endOfString(bytes, at)
    } else if (bracket === CLOSE) {
      depth--
    } else if (bracket === OPEN && (++depth > MAX_VALUE_DEPTH + ENVELOPE_DEPTH || ++objects > MAX_VALUE_OBJECTS)) {
      throw new ReachError('TOO_LARGE', `${what} may be nested at most ${MAX_VALUE_DEPTH} deep, and hold at most ${MAX_VALUE_OBJECTS.toLocaleString('en')} objects and lists.`)
    }
  }
}

function endOfString (bytes: Buffer, start: number): number {
  for (let at = start; (at = bytes.indexOf(QUOTE, at + 1)) >= 0;) {
    let run = at
    while (bytes[run - 1] === BACKSLASH) { run-- }
    if ((at - run) % 2 === 0) { return at }
  }
  return bytes.length
}

export function parseJson (bytes: Uint8Array, what: string): unknown {
  checkNesting(bytes, what)
  let text: string, value: unknown
  try {
    text = UTF8.decode(bytes)
    value = text.trim() === '' ? undefined : JSON.parse(text)
  } catch (err) {
    throw new ReachError('INVALID_INPUT', `${what} is not JSON: ${messageOf(err)}.`)
  }
  checkNumbers(text, value, what)
  return value
}

/** JavaScript writes every float from 2^53 to 1e21 as an integer, so one that comes back out as it was written must pass. */
function isKept (token: string): boolean {
  const number = Number(token)
  // Such as a date, in a tool's prose.
  if (Number.isNaN(number)) { return true }
  return /[.eE]/.test(token) ? Number.isFinite(number) : Number.isSafeInteger(number) || String(number) === token
}

/** Whether a parsed value may hold a number that was changed. Looking costs far less than reading its text again. */
function mayBeInexact (value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) { return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER }
  if (depth === MAX_VALUE_DEPTH) { return true }
  if (Array.isArray(value)) { return value.some(item => mayBeInexact(item, depth + 1)) }
  for (const key in value) { if (mayBeInexact((value as Record<string, unknown>)[key], depth + 1)) { return true } }
  return false
}

/** Refuses valid JSON that holds a number which `JSON.parse` silently changed in `parsed`: most integers past 2^53, or one past any float. */
export function checkNumbers (json: string, parsed: unknown, what: string): void {
  if (!mayBeInexact(parsed, 0)) { return }
  let inString = false
  for (const [token] of json.matchAll(/\\.|"|-?\d[\d.eE+-]*/g)) {
    if (token === '"') {
      inString = !inString
    } else if (!inString && !isKept(token)) {
      throw new ReachError('INVALID_INPUT', `${what} holds the number ${quote(token)}, which is too large to keep exactly. Send it as a string.`)
    }
  }
}

/** `value` has been through its own `toJSON`, which spells a Buffer out byte by byte, so the holder is asked. */
function spell (this: Record<string, unknown>, key: string, value: unknown): unknown {
  const held = this[key]
  if (held instanceof Uint8Array) { return asBuffer(held).toString('base64') }
  return typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value
}

/** Whether `spell` would change nothing. Looking costs far less than a replacer does. */
function isPlain (value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) { return typeof value === 'number' ? Number.isFinite(value) : typeof value !== 'bigint' }
  if (depth === MAX_VALUE_DEPTH) { return false }
  if (Array.isArray(value)) { return value.every(item => isPlain(item, depth + 1)) }
  if (Object.getPrototypeOf(value) !== Object.prototype || 'toJSON' in value) { return false }
  for (const key in value) { if (!isPlain((value as Record<string, unknown>)[key], depth + 1)) { return false } }
  return true
}

/** Any value that agents can send. What JSON lacks becomes a string: bytes in base64, dates in ISO 8601, bigints in decimal. */
export function toJson (value: unknown, indent?: number): string {
  return JSON.stringify(value ?? null, isPlain(value, 0) ? undefined : spell, indent)
}
