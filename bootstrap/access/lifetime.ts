import { z } from 'zod'

/** Milliseconds, with Infinity for never. The bound keeps the end within what a `Date` holds. */
export const ttlSetting = z.union([z.number().positive().max(8e15), z.literal(Infinity), z.literal('never').transform(() => Infinity)], 'must be a number of milliseconds above 0, or "never"')

export function isoOrNull (time: number | null): string | null {
  return time === null ? null : new Date(time).toISOString()
}
