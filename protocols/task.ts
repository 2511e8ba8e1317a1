import { z } from 'zod'
import { service } from './call/service.ts'
import { DAY, MAX_VALUE_BYTES, MiB } from './limits.ts'
import { capabilityName } from './names.ts'
import { MAX_TRACESTATE } from './trace.ts'

export const TASK_STATES = ['pending', 'routed', 'delivered', 'processing', 'succeeded', 'failed', 'cancelled', 'dead'] as const
export const RELIABILITIES = ['critical', 'durable', 'acknowledged', 'once', 'best-effort'] as const

export type TaskState = typeof TASK_STATES[number]
export type Reliability = typeof RELIABILITIES[number]

export function hasEnded (state: TaskState): boolean {
  return state === 'succeeded' || state === 'failed' || state === 'cancelled' || state === 'dead'
}

/** How long an ended task, its key and a letter are kept. */
export const TASK_LIFE = 3 * DAY
/** A task's values travel inside a message, which is itself one value. */
export const MAX_TASK_BYTES = MAX_VALUE_BYTES - MiB
export const MAX_POST = 1024
/** What a card says in place of a store's id, if its agent has neither a folder nor a store. */
export const NO_STORE = 'none'

const taskId = z.string().regex(/^[dm][\w-]{1,40}$/, 'must be a task id')

/** An id says which of its sender's stores holds the task. */
export function isOnDisk (id: string): boolean {
  return id.startsWith('d')
}

const bytes = z.custom<Uint8Array>(value => value instanceof Uint8Array, 'must be bytes')
const count = z.number().int().nonnegative()
const short = z.string().max(256)

/** What a sender asks for. It never changes. */
export const parcel = z.object({
  capability: capabilityName,
  input: bytes,
  traceId: short,
  traceparent: short.optional(),
  tracestate: z.string().max(MAX_TRACESTATE).optional(),
  /** The encoded session and metadata. */
  context: bytes.optional(),
  key: short.optional(),
  /** Stands for the sender's store and the `order` key. */
  line: short.optional(),
  /** The sender chose among providers, so in a shared store only replicas like the chosen one may run it. */
  picky: z.boolean().optional()
})

export type Parcel = z.output<typeof parcel>

/** The type, the time, and an encoded value. A type from a newer peer is kept, and changes no state. */
const entry = z.tuple([z.string().max(32), z.number(), bytes.optional()])

export type Entry = z.output<typeof entry>

/** From a sender. Repeating one does no harm, and asks for the events that it has not heard. */
const offer = z.object({
  id: taskId,
  /** Rises each time that the sender chooses a store, so that a late offer cannot revive a task that has moved on. */
  round: count,
  store: short,
  durable: z.boolean(),
  /** Whether it may run again elsewhere, even if it has started. */
  movable: z.boolean(),
  /** When the round began, on the sender's clock. */
  since: z.number(),
  /** Whether an earlier offer of this round may have arrived. */
  again: z.boolean(),
  heard: count,
  /** The id and round of the task before it in its line. */
  after: z.tuple([taskId, count]).optional(),
  cancel: z.boolean().optional(),
  /** Left out once the provider has acknowledged it. */
  parcel: bytes.optional()
})

export type TaskOffer = z.output<typeof offer>

/** From a provider: the events of one round, starting at number `from`. */
const report = z.object({ id: taskId, round: count, from: count, entries: z.array(entry) })

export type Report = z.output<typeof report>

export const post = z.object({ offers: z.array(offer).max(MAX_POST).default([]), reports: z.array(report).max(MAX_POST).default([]) })

export type Post = z.output<typeof post>

/** The reply says that all of it is stored. */
export const POST = service('$task.post', post, z.unknown())

/** From a hub, for its operator. No reply holds an input or a result. */
export const OPERATE = service('$task.operate', z.union([
  z.object({ verb: z.literal('list'), query: z.looseObject({}) }),
  z.object({ verb: z.enum(['show', 'cancel']), id: short }),
  z.object({ verb: z.literal('retry'), id: short, move: z.boolean() })
]), z.unknown())
