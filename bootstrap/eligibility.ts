import { MAX_HUBS } from '../protocols/hubs.ts'
import { entranceOf } from '../protocols/membership/attestation.ts'
import { readInvite } from '../protocols/membership/invite.ts'
import { termsMark } from '../protocols/membership/retirement.ts'
import { denial } from '../protocols/membership/trust.ts'
import { isPattern } from '../protocols/names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { attestedAdmission, attestedRenewal } from './access/attested.ts'
import type { Proven } from './access/issuers.ts'
import type { Authority, Membership } from './authority.ts'
import type { Invites } from './invites.ts'
import type { Trust } from '../protocols/membership/trust.ts'

export interface Applicant {
  /** Proven by the connection. */
  id: string
  /** What the roll says of this key. */
  known?: { name: string, invite: string }
  proven?: Proven
}

interface AdmissionParts {
  invites: Invites
  authority: Authority
  hubs(): string[]
}

/** What a credential is renewed as, or throws. */
export function renewal (signed: Buffer, { id: peer, proven }: Applicant, trust: Trust): Membership {
  const credential = trust.openCredential(signed)
  if (credential.id !== peer || credential.kind === 'hub') { throw denial('stranger', 'a credential is renewed only for its own key.') }
  trust.checkNotVoid(credential)
  // So that what a stolen hub signed gains nothing by being renewed here.
  const renewed = attestedRenewal({ ...credential, vouchers: [...credential.vouchers, credential.issuer] }, proven)
  // A retirement upheld the roles that it had then. New ones rest on its issuer's proof, and not on the retired hub.
  return termsMark(renewed).equals(termsMark(credential)) ? renewed : { ...renewed, vouchers: renewed.vouchers.filter(hub => !trust.isRevoked(hub)) }
}

/** Redeems an invite, or throws. Call it within a transaction. */
export function admission ({ invite: text, name }: { invite: string, name: string }, { id, known, proven }: Applicant, { invites, authority, hubs }: AdmissionParts): Membership {
  const invite = readInvite(text)
  invites.checkIssuer(invite)
  authority.trust.checkNotRevoked({ id, name })
  if (invite.kind === 'hub' && invite.issuer !== authority.key.id) { throw denial('stranger', 'a hub\'s invite is redeemed only by the hub that made it.') }
  if (invite.kind === 'hub' && known === undefined && hubs().filter(hub => !authority.trust.isRevoked(hub)).length >= MAX_HUBS) {
    throw new ReachError('OVERLOADED', `the network has ${MAX_HUBS} hubs, which is the limit. Retire those that are gone.`)
  }
  const membership = attestedAdmission({ ...invite, id, name, named: !isPattern(invite.name), invite: invite.id, vouchers: [invite.issuer] }, invite.attestation, proven)
  // A key whose answer was lost asks again, and spends nothing.
  invites.spend(invite, membership, known?.invite === entranceOf(membership) && known.name === name)
  return membership
}
