import { z } from 'zod'
import { split } from './words.ts'

const phrase = z.string().refine(text => split(text).length > 0, 'must hold a letter or a digit')

export const namingSchema = z.object({
  /** Other names, in any spelling, each with the capability that it stands for. */
  aliases: z.record(phrase, z.string().min(1)).default({}),
  /** Groups of words or phrases that mean the same. */
  synonyms: z.array(z.array(phrase).min(2)).default([])
})

export type Naming = z.input<typeof namingSchema>
