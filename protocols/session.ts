import { z } from 'zod'
import { MAX_ADDRESSES } from './address.ts'
import { service } from './call/service.ts'
import { MINUTE, MiB } from './limits.ts'
import { capabilityName, peerId } from './names.ts'
import { bytes } from './signing.ts'

export const SESSION_IDLE = 30 * MINUTE
export const MAX_SESSION_VALUE = MiB
/** For how many capabilities a session remembers its provider. */
export const MAX_HOMES = 32

export const sessionId = z.string().min(1).max(256)
export const label = z.string().min(1).max(256)

export const homes = z.array(z.tuple([capabilityName, peerId])).max(MAX_HOMES)

const pass = z.string().max(64).optional()

/** What a call carries beside its session's id, within the session's tenant. */
export const ownership = z.object({
  id: peerId,
  /** Where the owner was. It may provide nothing, and so be in nobody's cache. */
  at: z.array(z.string().max(512)).max(MAX_ADDRESSES),
  homes,
  /** The owner's proof that its holder was called in the session. A tenant with rules asks for it. */
  pass
})

export type Ownership = z.output<typeof ownership>

const index = z.number().int().nonnegative()

const storedEvent = z.object({ index, at: z.number(), by: z.object({ id: z.string(), name: z.string() }), type: z.string(), key: z.string().optional(), value: bytes.optional() })

export type StoredEvent = z.output<typeof storedEvent>

const write = z.object({
  session: sessionId,
  pass,
  type: label,
  key: label.optional(),
  value: bytes.refine(value => value.length <= MAX_SESSION_VALUE, 'is too large').optional(),
  /** The index of the key's latest event, or -1 for none. If that has changed, nothing is written. */
  after: z.number().int().optional()
}).refine(({ type, key }) => (type === 'set' || type === 'delete') === (key !== undefined), 'only "set" and "delete" have a key')

export type Write = z.output<typeof write>

/** Answers once the event is on the disk. If it lost to another writer, `latest` is the event that won. */
export const WRITE = service('$session.write', write, z.object({ index: index.optional(), latest: storedEvent.optional() }))

/** The events from number `from`; or the latest event of one key; or, with neither, of every key. */
export const READ = service('$session.read', z.object({ session: sessionId, pass, from: index.optional(), key: label.optional() }), z.array(storedEvent))

/** A provider was chosen. It stands unless the owner already knows of another than `was`. */
export const CHOSE = service('$session.chose', z.object({ session: sessionId, pass, capability: capabilityName, provider: peerId, was: peerId.optional() }), z.unknown())
