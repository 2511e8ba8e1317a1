import { collect, withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { TokenReport } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  const tokens = program.command('tokens').description('make, list and revoke tokens for a hub\'s HTTP side')

  withHub(tokens.command('list', { isDefault: true }).description('list the tokens in force'))
    .action(action(async ({ output, hub }) => {
      const found = await (await hub()).get<TokenReport[]>('tokens')
      await output.report(found, async () => output.table(['NAME', 'SCOPES', 'EXPIRES', 'MADE BY'], found.map(({ name, scopes, expires, by }) => [name, scopes.join(','), expires ?? 'never', by])))
    }))

  withHub(tokens.command('create')
    .description('make a token, and print it this once')
    .argument('<name>', 'what the audit log calls whoever uses it')
    .option('--scope <scope>', 'read, invite or admin; may be repeated (default: read)', collect)
    .option('--ttl <duration>', 'how long it lasts, such as 90d (default: never)'))
    .addHelpText('after', '\nExample:\n  reach tokens create ci --scope invite --ttl 90d')
    .action(action<{ scope?: string[] }>(async ({ args: [name], flags, settings: { ttl }, output, hub }) => {
      const made = await (await hub()).post<{ token: string }>('tokens', { name, scopes: flags.scope?.flatMap(scope => scope.split(',')), ttl })
      await output.report(made, async () => {
        await output.lines(made.token)
        if (output.isTerminal) { output.note('Give it to commands as REACH_TOKEN. Keep it secret: it cannot be shown again.') }
      })
    }))

  withHub(tokens.command('revoke')
    .description('revoke a token; the hub\'s own, "owner", is replaced')
    .argument('<name>', 'as `reach tokens list` shows it'))
    .action(action(async ({ args: [name], output, hub }) => {
      const revoked = await (await hub()).delete<TokenReport>(`tokens/${encodeURIComponent(name)}`)
      await output.report(revoked, async () => output.lines(`Revoked the token ${revoked.name}.`))
    }))
}
