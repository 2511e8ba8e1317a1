import { z } from 'zod'
import { service } from './call/service.ts'
import { interest } from './directory.ts'
import { MINUTE } from './limits.ts'
import { capabilityName, peerId, plainName } from './names.ts'
import { ERROR_CODES } from './reach-error.ts'

/** How many probes in a row a provider must miss before an operator is told, and callers go elsewhere. */
export const MISSED_PROBES = 3
export const MAX_FAILING = 8
export const MAX_REASON = 200
/** Of each kind, from one agent. */
export const MAX_TROUBLES = 100
export const MAX_ALERTS = 2000
/** What is still so is said again this often, and what nobody says any more is cleared. */
export const REPEAT = MINUTE

const nothing = z.unknown()

/** From a hub to a provider, on the lane that calls take. */
export const PROBE = service('$probe', nothing, z.object({
  failing: z.array(z.object({ capability: capabilityName, reason: z.string().max(MAX_REASON) })).max(MAX_FAILING)
}))

/** What only an agent can see. Each report replaces its last. The hub words the alerts, so a member cannot. */
export const TROUBLES = service('$alerts.troubles', z.object({
  deadLetters: z.array(z.object({ task: z.string().regex(/^[\w-]{1,64}$/), capability: capabilityName, error: z.enum(ERROR_CODES).catch('HANDLER_FAILED') })).max(MAX_TROUBLES),
  breakers: z.array(z.object({ capability: capabilityName, provider: peerId })).max(MAX_TROUBLES),
  /** Announced addresses at which its hub could not reach it. */
  addresses: z.array(z.string().regex(/^[\w.:/[\]-]{1,300}$/)).max(MAX_TROUBLES)
}), nothing)

export type Troubles = z.output<typeof TROUBLES.request>

/** A call found no provider. */
export const MISSED = service('$alerts.missed', interest, nothing)

export const concern = z.object({
  /** The same on every hub, and each time that the same thing goes wrong. */
  id: z.string().max(512),
  kind: z.enum(['missed-probes', 'dead-letter', 'missing-capability', 'open-breaker', 'wrong-address', 'expiring-credential']),
  message: z.string().max(4096),
  tenant: plainName,
  agent: z.object({ id: peerId, name: plainName }).optional(),
  capability: capabilityName.optional(),
  task: z.string().max(64).optional()
})

/** Something that is wrong now. */
export type Concern = z.output<typeof concern>

/** Times are in milliseconds since 1970. */
export const alert = concern.extend({ raised: z.number(), cleared: z.number().optional() })

export type Alert = z.output<typeof alert>

/** From a hub to each other: what it has found itself, and a digest of its webhook's URL. */
export const SHARE_ALERTS = service('$alerts.share', z.object({ concerns: z.array(concern).max(MAX_ALERTS), webhook: z.string().max(64).optional() }), nothing)
