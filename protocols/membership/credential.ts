import { createHash } from 'node:crypto'
import { z } from 'zod'
import { peerId, plainName } from '../names.ts'
import { SignedKind, bytes } from '../signing.ts'
import { attested } from './attestation.ts'

/** Every hub that a network can have, in service or retired. */
export const MAX_VOUCHERS = 320

/** The root key's word that a key is one of the network's hubs. */
export const CERTIFICATE = new SignedKind('certificate', 1, z.object({ hub: peerId }))

/** What an invite fixes, and a credential then carries. */
export const grant = z.object({
  kind: z.enum(['agent', 'hub', 'relay']),
  tenant: plainName,
  roles: z.array(plainName).max(64),
  /** False admits a caller only. */
  provide: z.boolean()
})

const content = grant.extend({
  id: peerId,
  name: plainName,
  /** Whether the invite fixed the name, or the member chose it. */
  named: z.boolean(),
  /** The id of the invite that admitted the member. */
  invite: z.string().max(64),
  attested: attested.optional(),
  /** The other hubs on whose word the membership rests: the maker of its invite, and the signers of its earlier credentials. */
  vouchers: z.array(peerId).max(MAX_VOUCHERS).default([]),
  issued: z.number(),
  expires: z.number(),
  /** The certificate of the hub that signed this. */
  certificate: bytes
})

/** A hub's word that a key is a member. */
export const CREDENTIAL = new SignedKind('credential', 1, content)

export type CredentialContent = z.output<typeof content>

export interface Credential extends CredentialContent {
  signed: Buffer
  /** The hub that signed it. */
  issuer: string
}

/** A network is named by the fingerprint of its root key. */
export function networkOf (rootId: string): string {
  return createHash('sha256').update(rootId).digest('hex').slice(0, 32)
}

export function renewalTime ({ issued, expires }: CredentialContent): number {
  return (issued + expires) / 2
}
