import { z } from 'zod'
import { CREDENTIAL_LIFE, DAY } from '../limits.ts'
import { peerId } from '../names.ts'
import { SignedKind, bytes } from '../signing.ts'

const content = z.object({
  id: peerId,
  /** The member's invite, which admits no new key from now on. */
  invite: z.string().max(64),
  at: z.number(),
  certificate: bytes
})

/** A hub's word that a key is a member no more. */
export const REVOCATION = new SignedKind('revocation', 1, content)

export type Revocation = z.output<typeof content> & { signed: Buffer, signer: string }

/** After this, every credential of the revoked key has expired, and only hubs need remember it. */
export const REVOCATION_LIFE = CREDENTIAL_LIFE + DAY
