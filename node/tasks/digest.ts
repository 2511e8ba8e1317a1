import { createHash } from 'node:crypto'
import { pack } from '../../protocols/value/codec.ts'

/** Hashed this many at a time, so that a large structure is never copied whole. */
const TOKENS = 4096

/** A short name for some values, whatever the order of their fields. */
export function digest (...values: unknown[]): string {
  const hash = createHash('sha256')
  let tokens: unknown[] = []
  // Only these headings are arrays: a list's holds its length, and an object's its keys.
  const add = (value: unknown): void => {
    if (tokens.length === TOKENS) {
      hash.update(pack(tokens))
      tokens = []
    }
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || value instanceof Date) {
      tokens.push(value)
    } else if (Array.isArray(value)) {
      tokens.push([value.length])
      for (const item of value) { add(item) }
    } else {
      const fields = value as Record<string, unknown>
      const names = Object.keys(fields).filter(name => fields[name] !== undefined).sort()
      tokens.push(names)
      for (const name of names) { add(fields[name]) }
    }
  }
  add(values)
  return hash.update(pack(tokens)).digest('hex').slice(0, 32)
}
