import { z } from 'zod'

/** How many agents a call may pass through. */
export const MAX_HOPS = 16

const name = z.string().max(512)

export const chain = z.array(z.object({ id: name, name, capability: name })).max(MAX_HOPS)

/** An agent that has had a call, and the capability by which it came there. */
export type Hop = z.output<typeof chain>[number]
