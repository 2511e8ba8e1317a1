import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { RevokedMember } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withHub(program.command('revoke')
    .summary('put a member out of the network')
    .description('Put a member out of the network for good, and close the invite that admitted it to new keys.')
    .argument('<name>', 'a peer id, or a name, which takes in every replica')
    .option('--tenant <tenant>', 'which tenant, if several have that name'))
    .action(action(async ({ args: [member], settings: { tenant }, output, hub }) => {
      const revoked = await (await hub()).post<RevokedMember[]>('revocations', { member, tenant })
      await output.report(revoked, async () => output.lines(
        ...revoked.length === 0 ? [`${member} was already revoked.`] : revoked.map(({ name, id }) => `Revoked ${name} (${id}).`)
      ))
    }))
}
