import { z } from 'zod'
import { service } from './call/service.ts'
import { presence } from './directory.ts'
import { MINUTE } from './limits.ts'
import { inviteContent } from './membership/invite.ts'
import { markSchema } from './membership/retirement.ts'
import { peerId, plainName } from './names.ts'
import { vote } from './ratings.ts'
import { bytes } from './signing.ts'

/** Of facts, and of sightings, in one message. */
export const PAGE = 500

const inviteId = z.string().max(64)

/** All of an invite but what would redeem it, with the hub that made it and who asked for it there. */
export const inviteTerms = inviteContent.omit({ network: true, hubs: true }).extend({ hub: peerId, by: z.string().max(128) })

export type InviteTerms = z.output<typeof inviteTerms>

/** What one hub has decided, and every hub must know. Facts merge in any order, and any number of times. */
const fact = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('member'), id: peerId, tenant: plainName, name: plainName, invite: inviteId, expires: z.number(), hub: z.boolean(), mark: markSchema, heard: z.number() }),
  z.object({ kind: z.literal('revocation'), signed: bytes, heard: z.number() }),
  /** An invite names this outright, so no open invite may claim it. */
  z.object({ kind: z.literal('name'), tenant: plainName, name: plainName }),
  z.object({ kind: z.literal('invite'), terms: inviteTerms, revoked: z.boolean() }),
  /** The network's only hub was restored from a backup then, so what had been revoked before is not all known. */
  z.object({ kind: z.literal('restoration'), at: z.number() }),
  vote
])

export type Fact = z.output<typeof fact>

/** Kinds that this release does not know are left out. */
export const facts = z.array(z.unknown()).max(PAGE).transform(given => given.flatMap(one => fact.safeParse(one).data ?? []))

/** Where a member last joined, and how it is doing there. The higher `turn` wins, then the higher `step`. */
const sighting = z.object({
  id: peerId,
  /** The hub that holds its lease. */
  hub: peerId,
  /** The member's own count of its joins, so that no two hubs' clocks are compared. */
  turn: z.number(),
  /** That hub's count of changes to its presence. */
  step: z.number(),
  presence: presence.catch('offline'),
  since: z.number(),
  /** Of its card, which is sent only when it is new or wanted. */
  seq: z.number(),
  card: bytes.optional()
})

export type Sighting = z.output<typeof sighting>

/** From one hub to another: on every change, and every few seconds regardless. */
export const TELL = service('$hubs.tell', z.object({
  /** The sender is starting over: it asks how far its journal was read, and will list every member. */
  fresh: z.boolean(),
  facts,
  /** The place in the sender's journal that these facts reach. */
  cursor: z.number(),
  sightings: z.array(sighting).max(PAGE),
  /** Whether the sender has nothing more to tell. */
  level: z.boolean(),
  /** The digest of the sender's documents. */
  documents: z.string()
}), z.object({
  cursor: z.number(),
  /** The members whose cards the receiver lacks. */
  wanted: z.array(peerId).max(PAGE),
  /** The receiver has restarted, or had given the sender up, which must start over. */
  lost: z.boolean()
}))

/** From one hub to the hub that an agent is joined to, which passes the request on and returns the answer. */
export const FORWARD = service('$hub.forward', z.object({
  agent: z.string().max(256),
  service: z.templateLiteral(['$', z.string().max(256)]),
  request: z.unknown(),
  timeout: z.number().positive().max(MINUTE)
}), z.unknown())
