import { z } from 'zod'
import { addressList } from '../address.ts'
import { matchesPattern, namePattern, peerId } from '../names.ts'
import { ReachError } from '../reach-error.ts'
import { SignedKind } from '../signing.ts'
import { attestation } from './attestation.ts'
import { grant } from './credential.ts'
import type { SigningKey } from '../signing.ts'

const PREFIX = 'reach1_'

export const hubAddress = z.object({ id: peerId, addresses: addressList })

export type HubAddress = z.output<typeof hubAddress>

export const inviteContent = grant.extend({
  id: z.string().max(64),
  network: z.string().regex(/^[0-9a-f]{32}$/),
  hubs: z.array(hubAddress).max(64),
  name: namePattern,
  /** How many keys it admits. Null is any number. */
  uses: z.number().nullable(),
  attestation: attestation.optional(),
  created: z.number(),
  expires: z.number().nullable()
})

const INVITE = new SignedKind('invite', 1, inviteContent)

export type InviteContent = z.output<typeof inviteContent>

export interface Invite extends InviteContent {
  /** The hub that signed it. */
  issuer: string
  /** The secret: whoever holds this text can join, unless it has an `attestation`. */
  text: string
}

export function writeInvite (invite: InviteContent, key: SigningKey): string {
  return PREFIX + INVITE.sign(invite, key).toString('base64url')
}

/** Takes away what pasting adds: quotes, spaces, line breaks, and the marks that a chat or a shell puts where it wraps a line. */
export function unwrapped (pasted: string): string {
  return pasted.replace(/[\s"'`‘’“”\\\u00ad\u200b]/g, '')
}

/** The id of an invite that is given by its id or by its text. */
export function inviteId (given: string): string {
  const text = unwrapped(given)
  return text.includes(PREFIX) ? readInvite(text).id : text
}

/** Reads an invite as people paste it. No error repeats its text. */
export function readInvite (pasted: string): Invite {
  const text = unwrapped(pasted)
  if (!text.startsWith(PREFIX)) {
    throw new ReachError('INVALID_CONFIG', `that is not an invite: one starts with "${PREFIX}". Make one with \`reach invite\`.`)
  }
  try {
    const signed = Buffer.from(text.slice(PREFIX.length), 'base64url')
    if (PREFIX + signed.toString('base64url') !== text) { throw new Error('not base64url') }
    const { content, signer } = INVITE.open(signed)
    return { ...content, issuer: signer, text }
  } catch {
    throw new ReachError('INVALID_CONFIG', 'the invite is mistyped or cut short. Copy it again, whole, or make a new one with `reach invite`.')
  }
}

/** The name for a member that names itself: `wanted` if the invite allows that, or else the invite's pattern with `filler` in it. */
export function nameWithin ({ name: pattern }: Pick<Invite, 'name'>, wanted: string, filler: string): string {
  return matchesPattern(pattern, wanted) ? wanted : pattern.replace('*', filler).replaceAll('*', '')
}
