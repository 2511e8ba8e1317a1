import { z } from 'zod'
import { service } from './call/service.ts'
import { capabilityName, peerId, plainName } from './names.ts'
import { bytes } from './signing.ts'

/** How many capabilities one agent may watch, and so have cached. */
export const MAX_INTERESTS = 4096

const interest = z.object({ tenant: plainName, capability: capabilityName })

/** One tenant's capability. */
export type Interest = z.output<typeof interest>

export function interestKey ({ tenant, capability }: Interest): string {
  return `${tenant}/${capability}`
}

/** `suspect` is silence past the lease. `offline` is an orderly stop or a closed connection. */
const presence = z.enum(['online', 'suspect', 'offline'])

export type Presence = z.output<typeof presence>

const listing = z.object({
  id: peerId,
  presence: presence.catch('offline'),
  /** Counts the hub's changes, since a push can overtake a reply. */
  stamp: z.number(),
  /** Absent when the watcher may no longer see it. */
  card: bytes.optional()
})

export type Listing = z.output<typeof listing>

const nothing = z.unknown()

/** Starts a member's lease, on this connection. Its watches start empty. */
export const JOIN = service('$directory.join', z.object({ card: bytes, leaving: z.boolean().default(false) }), z.object({
  /** The sequence number of the card that the hub holds, which is higher than ours after a restore from backup. */
  seq: z.number(),
  revocations: z.array(bytes),
  /** The digest of the hub's documents. */
  documents: z.string()
}))

export const PUBLISH = service('$directory.publish', z.object({ card: bytes }), nothing)

export const RENEW = service('$directory.renew', nothing, z.object({ documents: z.string() }))

/** The member is shown as offline from now on. It may still look others up while its work drains. */
export const LEAVE = service('$directory.leave', nothing, nothing)

/** Answers with the online providers of each interest, and pushes their changes from then on. */
export const WATCH = service('$directory.watch', z.object({
  add: z.array(interest).max(MAX_INTERESTS),
  remove: z.array(interest).max(MAX_INTERESTS).default([])
}), z.object({
  stamp: z.number(),
  listings: z.array(listing),
  /** When one capability is asked for and nobody provides it: similar names that somebody does. */
  near: z.array(z.object({ capability: capabilityName, providers: z.number() })).default([])
}))

export type NearName = z.output<typeof WATCH.reply>['near'][number]

/** From the hub to a member. */
export const CHANGED = service('$directory.changed', z.object({ listings: z.array(listing), revocations: z.array(bytes) }), nothing)
