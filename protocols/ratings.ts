import { z } from 'zod'
import { service } from './call/service.ts'
import { capabilityName, peerId } from './names.ts'

export const score = z.number('must be a number from 1 to 5').min(1).max(5)

/** What the members that have rated one provider's capability think of it. */
export const rating = z.object({ capability: capabilityName, score, raters: z.number().int().positive() })

export type Rating = z.output<typeof rating>

const rated = z.object({ provider: peerId, capability: capabilityName, score })

/** From a caller to its hub. */
export const RATE = service('$ratings.rate', rated, z.unknown())

/** One member's standing opinion, as hubs share it. `rater` is its tenant and name, `by` its key, and the later `at` wins. */
export const vote = rated.extend({ kind: z.literal('vote'), rater: z.string().max(256), by: peerId, at: z.number() })

export type Vote = z.output<typeof vote>
