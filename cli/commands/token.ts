import { withBasics } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withBasics(program.command('token')
    .summary('print the token of the hub on this host')
    .description('Print the token of the hub on this host. Whoever holds it can invite and revoke, so treat it as a secret.'))
    .action(action(async ({ output }) => {
      const { url, token } = (await import('../hub-client.ts')).hubBeside()
      await output.report({ url, token }, async () => output.lines(token))
    }))
}
