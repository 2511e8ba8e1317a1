import { z } from 'zod'
import { checkSettings, settings } from '../../node/options.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { quote } from '../../protocols/field-path.ts'
import { SECOND } from '../../protocols/limits.ts'
import { maskText } from '../../protocols/masking.ts'
import { DEFAULT_TENANT, plainName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { HubParts } from '../hub-parts.ts'
import type { InviteQuery, InviteReport, RevokedInvite, RevokedMember } from '../interface.ts'
import type { Revoked } from '../roll.ts'

/** A member that does not answer gets the revocation when it does. */
const REVOCATION_WAIT = SECOND

const revokeArguments = z.object({ nameOrPeerId: z.string(), options: settings({ tenant: plainName.optional() }) })
const revokeInviteArguments = z.object({ idOrText: z.string(), options: settings({ members: z.boolean().optional() }) })
const inviteQuery = settings({ tenant: plainName.optional(), state: z.enum(['open', 'spent', 'expired', 'revoked', 'closed']).optional() })

async function cutOff ({ platform, service }: HubParts, revoked: Revoked[]): Promise<RevokedMember[]> {
  await waitUpTo(platform.clock, REVOCATION_WAIT, service.revoke(revoked))
  return revoked.map(({ id, name, tenant }) => ({ id, name, tenant }))
}

async function retire ({ retirements }: HubParts, hub: string): Promise<RevokedMember[]> {
  return await retirements.retire(hub, {}) === undefined ? [] : [{ id: hub, name: 'hub', tenant: DEFAULT_TENANT }]
}

export async function revokeMember (parts: HubParts, nameOrPeerId: string, options: { tenant?: string }): Promise<RevokedMember[]> {
  checkSettings(revokeArguments, { nameOrPeerId, options }, 'revoke')
  parts.authority.checkInService()
  return parts.roll.isHub(nameOrPeerId) ? retire(parts, nameOrPeerId) : cutOff(parts, parts.roll.revoke(nameOrPeerId, options.tenant))
}

export function listInvites ({ invites }: HubParts, query: InviteQuery): InviteReport[] {
  const { tenant, state } = checkSettings(inviteQuery, query, 'invites')
  return invites.book.list().filter(invite => invite.tenant === (tenant ?? invite.tenant) && invite.state === (state ?? invite.state))
}

export async function revokeInvite (parts: HubParts, idOrText: string, options: { members?: boolean }): Promise<RevokedInvite> {
  const { invites, roll, service } = parts
  checkSettings(revokeInviteArguments, { idOrText, options }, 'revokeInvite')
  const id = invites.revoke(idOrText)
  const invite = invites.book.get(id)
  if (invite === undefined) { throw new ReachError('INVALID_INPUT', `no invite has the id ${quote(maskText(id))}. \`reach invites list\` shows them; the invite's whole text serves too.`) }
  const admitted = options.members === true ? roll.admittedBy(id).filter(member => member !== parts.member.id) : []
  const members = invite.kind === 'hub' ? (await Promise.all(admitted.map(async hub => retire(parts, hub)))).flat() : await cutOff(parts, roll.revoke(admitted))
  await service.federation.flush()
  return { ...invite, members }
}
