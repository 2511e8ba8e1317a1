import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withHub(program.command('console')
    .summary('print a link that logs in to the console')
    .description('Print a link that logs in to the hub\'s console, with the rights of your token. It works once, within an hour.'))
    .action(action(async ({ output, hub }) => {
      const [client, { loginLink }] = await Promise.all([hub(), import('../../bootstrap/access/logins.ts')])
      const { code, expires } = await client.post<{ code: string, expires: number }>('logins', {})
      // The hub cannot know by which URL it is reached.
      const link = loginLink(client.url, code)
      await output.report({ link, expires }, async () => output.lines(link))
    }))
}
