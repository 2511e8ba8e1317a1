import { z } from 'zod'

export const score = z.number().min(1).max(5)

/** What the members that have rated one provider's capability think of it. */
export const rating = z.object({ score, raters: z.number().int().positive() })

export type Rating = z.output<typeof rating>
