import { z } from 'zod'
import { settings } from '../node/options.ts'
import { HOUR } from '../protocols/limits.ts'

export const simOptions = settings({
  seed: z.number().int().nonnegative().default(1),
  patience: z.number().positive().default(2 * HOUR)
})
