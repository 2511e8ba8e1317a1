import { z } from 'zod'
import { capabilityName } from './names.ts'

export const MAX_MARKS = 8
/** The mark of those who provide a name with no claim. */
export const UNCLAIMED = 'unclaimed'

export const marks = z.array(z.string().min(1).max(64)).min(1).max(MAX_MARKS)

/** Keeps a capability's name for one kind of provider. Claims that share a mark are of one kind. */
export const cardClaim = z.object({
  name: capabilityName,
  marks,
  /** When it was won, on the wall clock. Absent while the agent is still looking for rivals. */
  since: z.number().optional()
})

export type CardClaim = z.output<typeof cardClaim>

/** The directory and the DHT hold these beside the names of capabilities. */
export const claimKey = z.string().max(256).startsWith('$claim.')

export function keyOfClaim (name: string): string {
  return `$claim.${name}`
}

export function areAlike (a: Pick<CardClaim, 'marks'>, b: Pick<CardClaim, 'marks'>): boolean {
  return a.marks.some(mark => b.marks.includes(mark))
}

/** Of two rivals, both see the same one as first. Marks break a tie, and not ids, so that replicas stand or fall together. */
export function precedes (a: CardClaim, b: CardClaim): boolean {
  return a.since === b.since ? a.marks[0] < b.marks[0] : (a.since ?? Infinity) < (b.since ?? Infinity)
}
