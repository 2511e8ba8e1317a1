import { unvouched } from '../../node/http/claims.ts'
import { quote } from '../../protocols/field-path.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { Proven } from './issuers.ts'
import type { Attestation, ProofSource } from '../../protocols/membership/attestation.ts'
import type { Membership } from '../authority.ts'

const MAX_ROLES = 64

function withProof (member: Membership, { issuer, kind }: ProofSource, granted: string[], proven: Proven): Membership {
  const what = kind === 'jwt' ? 'the token' : 'the certificate'
  if (member.name !== (proven.name ?? member.name)) {
    throw new ReachError('DENIED', `${what} is for the name "${proven.name}", not "${member.name}".`, { details: { reason: 'name', name: proven.name } })
  }
  if (member.tenant !== (proven.tenant ?? member.tenant)) { throw unvouched(`${what} is for the tenant "${proven.tenant}", not "${member.tenant}".`) }
  const roles = [...new Set([...granted, ...proven.roles])].sort()
  if (roles.length > MAX_ROLES) { throw unvouched(`the invite and ${what} give ${roles.length} roles, and the limit is ${MAX_ROLES}.`) }
  return { ...member, roles, life: proven.life, attested: { issuer, kind, subject: proven.digest, roles: granted } }
}

/** What an issuer's invite grants to the bearer of a proof. */
export function attestedAdmission (member: Membership, demand: Attestation | undefined, proven: Proven | undefined): Membership {
  if (demand === undefined) { return member }
  if (proven === undefined || proven.subject !== (demand.subject ?? proven.subject)) { throw unvouched(`the invite is for another subject than ${quote(proven?.subject ?? '')}.`) }
  // Hubs that map the claims differently must not hand out a tenant or a name that nobody checked.
  if ((demand.givesTenant && proven.tenant === undefined) || (demand.givesName && proven.name === undefined)) {
    throw new ReachError('UNAVAILABLE', `the issuer "${demand.issuer}" maps fewer claims here than when the invite was made. Give every hub the same --issuers, or make a new invite.`)
  }
  const tenant = demand.givesTenant ? proven.tenant ?? member.tenant : member.tenant
  return withProof({ ...member, tenant, named: member.named || proven.name !== undefined }, demand, member.roles, proven)
}

/** A member stays who it was, and its roles follow its claims. */
export function attestedRenewal (member: Membership, proven: Proven | undefined): Membership {
  const { attested } = member
  if (attested === undefined) { return member }
  if (proven?.digest !== attested.subject) { throw unvouched(`"${member.name}" joined as another subject than ${quote(proven?.subject ?? '')}. Give each identity a dataDir of its own.`) }
  return withProof(member, attested, attested.roles, proven)
}
