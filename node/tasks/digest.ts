import { createHash } from 'node:crypto'
import { pack } from '../../protocols/value/codec.ts'

function canonical (value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array || value instanceof Date) { return value }
  if (Array.isArray(value)) { return ['list', value.map(canonical)] }
  const fields = Object.entries(value).filter(([, field]) => field !== undefined).sort(([a], [b]) => a < b ? -1 : 1)
  return ['map', fields.map(([name, field]) => [name, canonical(field)])]
}

/** A short name for some values, whatever the order of their fields. */
export function digest (...values: unknown[]): string {
  return createHash('sha256').update(pack(canonical(values))).digest('hex').slice(0, 32)
}
