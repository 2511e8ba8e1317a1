import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { InviteReport, RevokedInvite } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

function row ({ id, kind, name, tenant, roles, used, uses, state, expires, by, attestation }: InviteReport): string[] {
  const issuer = attestation === undefined ? '' : ` (${attestation.issuer})`
  return [id, (kind === 'agent' ? name : `(${kind})`) + issuer, attestation?.givesTenant === true ? `*${issuer}` : tenant, roles.join(','), uses === null ? String(used) : `${used}/${uses}`, state, expires ?? 'never', by]
}

export function register (program: Command): void {
  const invites = program.command('invites').description('list and revoke invites')

  withHub(invites.command('list', { isDefault: true }).description('list the invites of every hub that still admit')
    .option('--tenant <tenant>', 'only those of this tenant')
    .option('--all', 'also those that are spent, expired, revoked or closed'))
    .action(action<{ all?: true }>(async ({ flags, settings: { tenant }, output, hub }) => {
      const found = await (await hub()).get<InviteReport[]>('invites', { tenant, state: flags.all === true ? undefined : 'open' })
      await output.report(found, async () => {
        if (found.length === 0) { return output.note('There is no such invite. `reach invite` makes one.') }
        return output.table(['ID', 'NAME', 'TENANT', 'ROLES', 'USED', 'STATE', 'EXPIRES', 'MADE BY'], found.map(row))
      })
    }))

  withHub(invites.command('revoke')
    .description('stop an invite from admitting anyone, at every hub')
    .argument('<invite>', 'its id, or its whole text')
    .option('--members', 'revoke every member that it admitted too'))
    .action(action<{ members?: true }>(async ({ args: [invite], flags: { members }, output, hub }) => {
      const { inviteId } = await import('../../protocols/membership/invite.ts')
      // The text is a secret, and so stays out of the URL.
      const revoked = await (await hub()).delete<RevokedInvite>(`invites/${encodeURIComponent(inviteId(invite))}`, { invite, members })
      await output.report(revoked, async () => output.lines(
        `Revoked the invite ${revoked.id}.${members === true || revoked.used === 0 ? '' : ' Those that it admitted stay members: --members revokes them too.'}`,
        ...revoked.members.map(({ name, id }) => `Revoked ${name} (${id}).`)
      ))
    }))
}
