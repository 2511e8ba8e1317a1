import { readInvite } from '../../protocols/membership/invite.ts'
import { toError } from '../../protocols/reach-error.ts'
import type { Proven } from './issuers.ts'
import type { Change } from '../../protocols/events.ts'
import type { ProofSource } from '../../protocols/membership/attestation.ts'
import type { EnrolmentRequest } from '../../protocols/membership/enrolment.ts'
import type { HubParts } from '../hub-parts.ts'

/** Reads what the request rests on, so that nothing of another network sets off a check of its proof. */
function basis (request: EnrolmentRequest, { authority, invites }: HubParts): { invite: string, name: string, tenant: string, roles?: string[], source?: ProofSource } {
  if ('renew' in request) {
    const credential = authority.trust.openCredential(request.renew)
    return { ...credential, source: credential.attested }
  }
  const invite = readInvite(request.invite)
  invites.checkIssuer(invite)
  return { invite: invite.id, name: request.name, tenant: invite.tenant, source: invite.attestation }
}

/** Answers a request to enrol or to renew, and reports each admission, change of roles and refusal. `peer` is proven by the connection. */
export async function enrol (request: EnrolmentRequest, peer: string, parts: HubParts): Promise<Buffer> {
  const { roll, issuers, events, member, actor } = parts
  const change: Change = { kind: 'enrolment', action: 'renew' in request ? 'tried to renew' : 'tried to enrol', by: 'stranger', member: { id: peer, name: 'name' in request ? request.name : '', tenant: '' } }
  try {
    const { invite, name, tenant, roles, source } = basis(request, parts)
    let proven: Proven | undefined
    Object.assign(change, { by: `invite/${invite}`, member: { id: peer, name, tenant } })
    if (source !== undefined) {
      proven = await issuers.verify(source, request.proof, peer, member.id)
      change.details = { issuer: source.issuer, subject: proven.subject }
      member.stopped.throwIfAborted()
    }
    const issued = actor.as(change.by, () => roll.enrol(request, peer, proven))
    const admitted = { id: peer, name, tenant: issued.tenant }
    if ('invite' in request || roles?.join() !== issued.roles.join()) {
      events.emit('change', { ...change, action: 'renew' in request ? 'renewed' : 'enrolled', member: admitted, details: { ...change.details, kind: issued.kind, roles: issued.roles } })
    }
    if ('invite' in request) { events.emit('member', { ...admitted, state: 'enrolled', named: issued.named, roles: [...issued.roles] }) }
    return issued.signed
  } catch (err) {
    events.refuse('enrolment', peer)
    events.emit('change', { ...change, error: toError(err) })
    throw err
  }
}
