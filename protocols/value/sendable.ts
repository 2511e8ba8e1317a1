import { types } from 'node:util'
import { fieldPath } from '../field-path.ts'
import { MAX_VALUE_DEPTH, MAX_VALUE_OBJECTS, MiB, KiB } from '../limits.ts'
import { ReachError } from '../reach-error.ts'
import type { ErrorCode } from '../reach-error.ts'

export interface ValueRole {
  /** What messages call the value, such as `input`. */
  name: string
  /** The code for a value that cannot be sent. */
  invalid: ErrorCode
  maxBytes: number
}

export function tooLarge ({ name, maxBytes }: ValueRole): ReachError {
  const limit = maxBytes >= MiB ? `${maxBytes / MiB} MiB` : `${maxBytes / KiB} KiB`
  return new ReachError('TOO_LARGE', `${name} is larger than the limit of ${limit}. Send it in parts.`)
}

/** Gathers, on its way out of the walk, the objects and keys that lead to the fault. */
class Unsendable extends Error {
  readonly trail: Array<{ holder: object, key: string | number }> = []

  via (holder: object, key: string | number): this {
    this.trail.unshift({ holder, key })
    return this
  }
}

const TOO_DEEP = 'too deep'

/** What MessagePack would alter travels as JSON text, inside a type that users cannot send. */
function escaped (json: string): DataView {
  return new DataView(new TextEncoder().encode(json).buffer)
}

/**
 * One walk over a value before it is packed. msgpackr would drop a function, overflow on a cycle, and
 * alter a few other things in silence. The walk refuses or rewrites those, and copies only what it rewrites.
 */
export class SendableWalk {
  /** A lower bound on the packed size. It stops the walk early on a value that repeats itself by reference. */
  bytes = 0
  private objects = 0

  constructor (private readonly role: ValueRole) {}

  run (value: unknown): unknown {
    try {
      return this.visit(value, 0)
    } catch (err) {
      throw err instanceof Unsendable ? this.explain(err) : err
    }
  }

  private visit (value: unknown, depth: number): unknown {
    this.bytes++
    if (typeof value === 'string') {
      this.bytes += value.length
      return value.isWellFormed() ? value : escaped(JSON.stringify(value))
    }
    if (typeof value === 'object') { return value === null ? null : this.visitObject(value, depth) }
    if (typeof value === 'function' || typeof value === 'symbol') { throw new Unsendable(`a ${typeof value}`) }
    return Object.is(value, -0) ? escaped('-0') : value
  }

  private visitObject (value: object, depth: number): unknown {
    if (this.bytes > this.role.maxBytes) { throw tooLarge(this.role) }
    if (++this.objects > MAX_VALUE_OBJECTS) {
      throw new ReachError('TOO_LARGE', `${this.role.name} holds more than ${MAX_VALUE_OBJECTS} objects and arrays. Send it in parts.`)
    }
    if (value.constructor === Object) { return this.visitFields(value as Record<string, unknown>, depth, false) }
    if (Array.isArray(value)) { return this.visitItems(value, depth) }
    if (types.isDate(value)) { return new Date(value.getTime()) }
    if (types.isTypedArray(value)) {
      this.bytes += value.byteLength
      const kind = value[Symbol.toStringTag]
      const Standard = globalThis[kind] as new (buffer: ArrayBufferLike, offset: number, length: number) => object
      return value.constructor === Buffer || value.constructor === Standard ? value : new Standard(value.buffer, value.byteOffset, value.length)
    }
    if ('toJSON' in value && typeof value.toJSON === 'function') { return this.visitReplacement(value.toJSON(), depth) }
    const kind = Object.prototype.toString.call(value).slice(8, -1)
    if (kind !== 'Object') { throw new Unsendable(`${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`) }
    return this.visitFields(value as Record<string, unknown>, depth, true)
  }

  /** As in JSON, what `toJSON` returns is not asked again. */
  private visitReplacement (value: unknown, depth: number): unknown {
    const asksAgain = typeof value === 'object' && value !== null && !types.isDate(value) && !types.isTypedArray(value) && 'toJSON' in value
    return asksAgain ? this.visitFields(value, depth, true) : this.visit(value, depth)
  }

  private visitItems (items: unknown[], depth: number): unknown[] {
    if (depth >= MAX_VALUE_DEPTH) { throw new Unsendable(TOO_DEEP) }
    if (this.bytes + items.length > this.role.maxBytes) { throw tooLarge(this.role) }
    let copy: unknown[] | undefined
    let index = 0
    try {
      for (; index < items.length; index++) {
        const sendable = this.visit(items[index], depth + 1)
        if (!Object.is(sendable, items[index])) { (copy ??= [...items])[index] = sendable }
      }
    } catch (err) {
      throw err instanceof Unsendable ? err.via(items, index) : err
    }
    return copy ?? items
  }

  /** A copy is a Map, which packs as an object does, whatever its keys are called. */
  private visitFields (fields: Record<string, unknown>, depth: number, mustCopy: boolean): object {
    if (depth >= MAX_VALUE_DEPTH) { throw new Unsendable(TOO_DEEP) }
    let copy = mustCopy ? new Map<unknown, unknown>(Object.entries(fields)) : undefined
    let key = ''
    try {
      for (key in fields) {
        if (!Object.prototype.hasOwnProperty.call(fields, key)) { continue }
        const value = fields[key]
        const sendable = this.visit(value, depth + 1)
        const sendableKey = this.visit(key, depth)
        if (sendableKey === key && Object.is(sendable, value)) { continue }
        copy ??= new Map(Object.entries(fields))
        if (sendableKey !== key) { copy.delete(key) }
        copy.set(sendableKey, sendable)
      }
    } catch (err) {
      throw err instanceof Unsendable ? err.via(fields, key) : err
    }
    return copy ?? fields
  }

  private explain ({ message, trail }: Unsendable): ReachError {
    const { name, invalid } = this.role
    const place = (length: number): string => fieldPath(name, trail.slice(0, length).map(({ key }) => key))
    if (message !== TOO_DEEP) {
      return new ReachError(invalid, `${place(trail.length)} is ${message}, which cannot be sent. Use JSON values, Uint8Array, Date or bigint.`)
    }
    const repeat = trail.findIndex(({ holder }, index) => trail.findIndex(step => step.holder === holder) < index)
    return repeat === -1
      ? new ReachError('TOO_LARGE', `${name} is nested more than ${MAX_VALUE_DEPTH} deep, which is the limit. Flatten it.`)
      : new ReachError(invalid, `${place(repeat)} refers back to a value that holds it, and a cycle cannot be sent.`)
  }
}
