import { z } from 'zod'
import { service } from './call/service.ts'
import { jsonObject } from './card.ts'
import { capabilityName, plainName } from './names.ts'

/** What one caller has seen of one provider's capability. A measure is absent until there is one. */
const measures = z.object({
  /** Calls that it is running or has queued, as far as the caller knows. */
  load: z.number(),
  /** A moving average, in milliseconds. */
  latency: z.number().optional(),
  /** A moving average, from 0 to 1. */
  successRate: z.number().optional(),
  /** From 1 to 5: the median over the members that have rated it. */
  rating: z.number().optional(),
  raters: z.number(),
  weight: z.number(),
  breaker: z.enum(['closed', 'open', 'half-open'])
})

export type Measures = z.output<typeof measures>

const provider = measures.extend({ id: z.string(), name: z.string(), version: z.string().optional() })

const explanation = z.object({
  capability: z.string(),
  tenant: z.string(),
  candidates: z.array(provider.extend({
    kept: z.boolean(),
    reason: z.string(),
    /** Its part of the calls, from 0 to 1, while none is busy. */
    share: z.number()
  })),
  /** Absent in a tenant with no rules. If the verdict depends on the input, the first of `rules` whose condition holds decides, or else the last. */
  policy: z.object({
    verdict: z.enum(['allow', 'deny', 'depends']),
    rules: z.array(z.object({ name: z.string(), action: z.enum(['allow', 'deny']), condition: z.string().optional() }))
  }).optional(),
  /** Where the next call would go. */
  choice: z.object({ id: z.string(), name: z.string(), reason: z.string(), expectedLatency: z.number().optional() }).optional(),
  /** How the next call would fail, if there is no choice. */
  error: z.object({ code: z.string(), message: z.string() }).optional()
})

export type Explanation = z.output<typeof explanation>

const cached = z.object({
  tenant: z.string(),
  capability: z.string(),
  providers: z.array(provider.extend({
    presence: z.string(),
    /** Who last spoke of it: `hub`, `dht` or `self`. */
    source: z.string(),
    /** Milliseconds since then. */
    age: z.number(),
    /** Milliseconds until an open breaker lets a probe through. */
    probeIn: z.number().optional()
  }))
})

export type CachedCapability = z.output<typeof cached>

export const routeQuery = z.object({
  capability: capabilityName,
  tenant: plainName.optional(),
  to: z.string().optional(),
  where: z.union([z.string(), jsonObject]).optional(),
  version: z.string().optional(),
  session: z.string().optional()
})

export type RouteQuery = z.output<typeof routeQuery>

/** From a hub to an agent, which alone knows what it has measured. */
export const EXPLAIN = service('$route.explain', routeQuery, explanation)
export const INSPECT = service('$route.inspect', z.unknown(), z.array(cached))
