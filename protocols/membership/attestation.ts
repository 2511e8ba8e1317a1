import { z } from 'zod'
import { plainName } from '../names.ts'
import { bytes } from '../signing.ts'

export const MAX_CHAIN = 5

/** An organisation's own issuer, by the name that hubs know it under. */
const source = z.object({ issuer: plainName, kind: z.enum(['jwt', 'x509']) })

export type ProofSource = z.output<typeof source>

/** On an invite that is no secret: it admits only those who also bring proof from an issuer. */
export const attestation = source.extend({
  /** Only this one of the issuer's subjects. */
  subject: z.string().max(1024).optional(),
  /** Whether the proof's claims choose the tenant, and the name. */
  givesTenant: z.boolean(),
  givesName: z.boolean()
})

export type Attestation = z.output<typeof attestation>

/** On a credential that is renewed only with fresh proof. */
export const attested = source.extend({
  /** A digest, since every peer sees the credential, and a subject may be a person's address. */
  subject: z.string().regex(/^[0-9a-f]{32}$/),
  /** The roles that the invite gave. The rest follow the claims. */
  roles: z.array(plainName).max(64)
})

export const proof = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('jwt'), token: z.string() }),
  /** The certificate and its intermediates in DER, and its key's signature of `possessionMessage`. */
  z.object({ kind: z.literal('x509'), chain: z.array(bytes).min(1).max(MAX_CHAIN), at: z.number(), signature: bytes })
])

export type Proof = z.output<typeof proof>

/** It names both ends of the connection and the time, so that it serves no other peer, no other hub, and no later renewal. */
export function possessionMessage (peer: string, hub: string, at: number): Buffer {
  return Buffer.from(`agent-reach/possession/1\n${peer}\n${hub}\n${at}`)
}

/** Edwards keys name no digest. */
export function digestFor ({ asymmetricKeyType = '' }: { asymmetricKeyType?: string }): string | null {
  return asymmetricKeyType.startsWith('ed') ? null : 'sha256'
}

/** What a member came in by, which its revocation closes: its invite, or under an issuer's invite only its own subject. */
export function entranceOf (member: { invite: string, attested?: { subject: string } }): string {
  return member.attested === undefined ? member.invite : `${member.invite}.${member.attested.subject}`
}
