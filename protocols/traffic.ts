import { z } from 'zod'
import { service } from './call/service.ts'

/** The upper bounds of the latency buckets, in milliseconds. One more bucket takes what is slower. */
export const LATENCY_BOUNDS: readonly number[] = [0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000]

/** The most flows that an agent reports of each side. */
export const MAX_FLOWS = 1024

const short = z.string().max(256)
const count = z.number().nonnegative()

const figures = z.object({ calls: count, errors: count, lost: count, rate: count, meanMs: count })
const flow = figures.extend({ peer: z.object({ id: short, name: short, tenant: short }), capability: z.string().max(512), path: z.enum(['direct', 'relay']).optional() })
const side = figures.extend({ latency: z.array(count).length(LATENCY_BOUNDS.length + 1), flows: z.array(flow).max(MAX_FLOWS), omitted: count })

export type Figures = z.output<typeof figures>
export type Side = z.output<typeof side>

/** An agent's last minute, with its busiest `flows` of each side. */
export const TRAFFIC = service('$traffic', z.object({ flows: z.number().int().nonnegative().max(MAX_FLOWS) }), z.object({ served: side, called: side, running: count, queued: count, open: count }))
