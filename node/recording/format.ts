import { z } from 'zod'
import { asBuffer } from '../../protocols/bytes.ts'
import { failureToWire } from '../../protocols/failure.ts'
import { MiB } from '../../protocols/limits.ts'
import { mask, maskText, secretsIn } from '../../protocols/masking.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { INPUT, decode, encode } from '../../protocols/value/codec.ts'
import type { Failure } from '../../protocols/failure.ts'

export const RECORDING_VERSION = 1
export const MAX_RECORDED_VALUE = MiB

/** JSON, in which an object with one of these keys stands for what JSON lacks. */
const TAGS: Record<string, (held: never) => unknown> = {
  $bytes: (text: string) => Buffer.from(text, 'base64'),
  $date: (text: string) => new Date(text),
  $bigint: BigInt,
  $number: Number,
  $undefined: () => undefined,
  $error: (failure: Failure) => new ReachError(failure.code, failure.message, failure),
  $object: (entries: Array<[string, unknown]>) => Object.fromEntries(entries.map(([key, held]) => [key, fromRecorded(held)])),
  $omitted: (why: string) => { throw new ReachError('TOO_LARGE', `the recording left a value out: ${why}`) }
}

function tagOf (value: object): string | undefined {
  const keys = Object.keys(value)
  return keys.length === 1 && Object.hasOwn(TAGS, keys[0]) ? keys[0] : undefined
}

function spell (value: unknown): unknown {
  if (value === undefined) { return { $undefined: true } }
  if (typeof value === 'bigint') { return { $bigint: String(value) } }
  if (typeof value === 'number') { return Number.isFinite(value) ? value : { $number: String(value) } }
  if (typeof value !== 'object' || value === null) { return value }
  if (value instanceof Uint8Array) { return { $bytes: asBuffer(value).toString('base64') } }
  if (value instanceof Date) { return { $date: value.toISOString() } }
  if (Array.isArray(value)) { return value.map(spell) }
  const entries = Object.entries(value).filter(([, held]) => held !== undefined).map(([key, held]) => [key, spell(held)])
  return tagOf(value) === undefined ? Object.fromEntries(entries) : { $object: entries }
}

/** Turns the values of one piece of work into their recorded form. A secret that one of them held is masked in all that follow. */
export class Scribe {
  private secrets: string[]

  constructor (...seen: unknown[]) {
    this.secrets = secretsIn(seen)
  }

  /** A masked copy of a value as it would be sent now. */
  value (value: unknown): unknown {
    try {
      const copy = decode(encode(value, { ...INPUT, name: 'value', maxBytes: MAX_RECORDED_VALUE }))
      this.secrets = secretsIn(copy, { secret: this.secrets })
      return spell(mask(copy, this.secrets))
    } catch (err) {
      return { $omitted: this.text(messageOf(err)) }
    }
  }

  text (text: string): string {
    return maskText(text, this.secrets)
  }

  failure (failure: Failure): unknown {
    return this.value(failureToWire(failure))
  }
}

export function fromRecorded (value: unknown): unknown {
  if (typeof value !== 'object' || value === null) { return value }
  const tag = Array.isArray(value) ? undefined : tagOf(value)
  if (tag !== undefined) { return TAGS[tag]((value as Record<string, never>)[tag]) }
  return Array.isArray(value) ? value.map(fromRecorded) : Object.fromEntries(Object.entries(value).map(([key, held]) => [key, fromRecorded(held)]))
}

const party = z.object({ id: z.string(), name: z.string(), tenant: z.string(), roles: z.array(z.string()) })
/** `at` is in milliseconds since 1970. An `ended` line has the `id` of the line that it ends. */
const event = z.object({ id: z.string(), at: z.number() })

export const line = z.discriminatedUnion('type', [
  z.object({ type: z.literal('start'), version: z.number(), agent: z.string(), tenant: z.string(), program: z.string().optional() }),
  event.extend({
    type: z.literal('received'),
    /** The capability, or for a message the subscription's pattern. */
    name: z.string(),
    topic: z.string().optional(),
    traceId: z.string().optional(),
    from: party,
    input: z.unknown(),
    /** What its handler's `ctx` showed. */
    context: z.unknown().optional()
  }),
  event.extend({
    type: z.literal('called'),
    /** What the agent had received, and was handling. */
    parent: z.string().optional(),
    verb: z.string(),
    name: z.string(),
    input: z.unknown()
  }),
  /** A plain result is the one item. `aborted` is for a call that the agent's own signal ended. */
  event.extend({ type: z.literal('ended'), items: z.array(z.unknown()), error: z.unknown().optional(), refused: z.boolean().optional(), aborted: z.boolean().optional() })
])

export type Line = z.output<typeof line>
export type LineOf<Type extends Line['type']> = Extract<Line, { type: Type }>
