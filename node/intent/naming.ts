import { z } from 'zod'
import { capabilityName } from '../../protocols/names.ts'

const PHRASE_RULE = 'must hold a letter or a digit, and at most 200 characters'

const phrase = z.string(PHRASE_RULE).max(200, PHRASE_RULE).regex(/[\p{L}\p{N}]/u, PHRASE_RULE)

export const namingSchema = z.object({
  /** Other names, in any spelling, each with the capability that it stands for. */
  aliases: z.record(phrase, capabilityName, {
    error: ({ code }) => code === 'invalid_key' ? PHRASE_RULE : 'must be a map from each alias to the capability that it stands for'
  }).default({}),
  /** Groups of words or phrases that mean the same. */
  synonyms: z.array(z.array(phrase, 'must be a group of words, such as [invoice, bill]').min(2, 'a group needs two words or more'), 'must be a list of groups of words').default([])
})

export type Naming = z.input<typeof namingSchema>
