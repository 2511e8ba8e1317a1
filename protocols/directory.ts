import { z } from 'zod'
import { topicKey } from './broadcast/topic.ts'
import { HEARTBEAT_SERVICE } from './call/frames.ts'
import { service } from './call/service.ts'
import { claimKey } from './claim.ts'
import { capabilityName, peerId, plainName } from './names.ts'
import { rating } from './ratings.ts'
import { bytes } from './signing.ts'

/** How many capabilities one agent may watch, and so have cached. */
export const MAX_INTERESTS = 4096

export const interest = z.object({ tenant: plainName, capability: capabilityName })
const watched = interest.extend({ capability: capabilityName.or(topicKey).or(claimKey) })

/** One tenant's capability. */
export type Interest = z.output<typeof interest>

export function interestKey ({ tenant, capability }: Interest): string {
  return `${tenant}/${capability}`
}

/** `suspect` is silence past the lease. `offline` is an orderly stop or a closed connection. */
export const presence = z.enum(['online', 'suspect', 'offline'])

export type Presence = z.output<typeof presence>

const listing = z.object({
  id: peerId,
  presence: presence.catch('offline'),
  /** Counts the hub's changes, since a push can overtake a reply. */
  stamp: z.number(),
  /** Absent when the watcher may no longer see it. */
  card: bytes.optional(),
  ratings: z.array(rating).optional()
})

export type Listing = z.output<typeof listing>

const nothing = z.unknown()

const news = z.object({
  /** The digest of the hub's documents. */
  documents: z.string(),
  /** How many members are online. Members spread out their returns and their DHT records by it. */
  members: z.number()
})

/** Starts a member's lease, on this connection, and ends any other. Its watches start empty. */
export const JOIN = service('$directory.join', z.object({
  card: bytes,
  /** Grows with each join, so that hubs agree on which was last. Without it, the hub counts on from what it has heard. */
  turn: z.number().int().optional(),
  leaving: z.boolean().default(false),
  /** The member will serve the DHT if it is asked to. */
  dht: z.boolean().default(false)
}), news.extend({
  /** The sequence number of the card that the hub holds, which is higher than ours after a restore from backup. */
  seq: z.number(),
  revocations: z.array(bytes),
  /** The join was not taken, since the hubs know of this later turn. */
  retryAbove: z.number().optional()
}))

export const REMINDERS_A_PAGE = 64

/** Revocations that the answer to a join lacked, as it does from a hub that was restored from a backup. */
export const REMIND = service('$directory.remind', z.object({ revocations: z.array(bytes).max(REMINDERS_A_PAGE) }), nothing)

export const PUBLISH = service('$directory.publish', z.object({ card: bytes }), nothing)

export const RENEW = service(HEARTBEAT_SERVICE, nothing, news.extend({
  /** A hub that is up, and that the member prefers to this one. */
  move: peerId.optional()
}))

/** The member is shown as offline from now on. It may still look others up while its work drains. */
export const LEAVE = service('$directory.leave', nothing, nothing)

/** Answers with the online providers of each interest, and pushes their changes from then on. */
export const WATCH = service('$directory.watch', z.object({
  add: z.array(watched).max(MAX_INTERESTS),
  remove: z.array(watched).max(MAX_INTERESTS).default([])
}), z.object({
  stamp: z.number(),
  listings: z.array(listing),
  /** When one capability is asked for and nobody provides it: similar names that somebody does. */
  near: z.array(z.object({ capability: capabilityName, providers: z.number() })).default([]),
  /** The hub has only just restarted, so the DHT may know of providers that it does not. */
  settling: z.boolean().default(false)
}))

export type NearName = z.output<typeof WATCH.reply>['near'][number]

/** From the hub to a member. */
export const CHANGED = service('$directory.changed', z.object({ listings: z.array(listing), revocations: z.array(bytes) }), nothing)
