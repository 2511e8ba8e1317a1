import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Command } from 'commander'

const CHANGES = [
  ['remove', 'take the root key off the hub', 'your copy of it, so that the only one is never removed', 'The hub no longer holds the root key. Backups that were made before still do.'],
  ['import', 'give the hub the root key, to add a hub', 'what `reach root export` wrote', 'The hub holds the root key. `reach root remove` takes it off again.']
]

export function register (program: Command): void {
  const root = program.command('root').summary('move the network\'s root key')
    .description('Move the network\'s root key, which alone adds and retires hubs. Whoever has it owns the network, so keep it off the hubs.')

  withHub(root.command('export').description('copy the root key from the hub to a new file').argument('<file>', 'where to write it, or - for standard output'))
    .action(action(async ({ args: [file], output, hub }) => {
      const { rootKey } = await (await hub()).post<{ rootKey: string }>('root-key/export', {})
      if (file === '-') { return output.report({ rootKey }, async () => output.lines(rootKey)) }
      (await import('../root-key-file.ts')).writeRootKey(file, rootKey)
      await output.report({ file }, async () => output.lines(`Wrote the root key to ${file}. The hub still holds it: \`reach root remove ${file}\` takes it off.`))
    }))

  for (const [verb, description, argument, done] of CHANGES) {
    withHub(root.command(verb).description(description).argument('<file>', `${argument}; - reads standard input`))
      .action(action(async ({ args: [file], output, hub }) => {
        const rootKey = (await import('../root-key-file.ts')).readRootKey(file)
        await output.report(await (await hub()).post(`root-key/${verb}`, { rootKey }), async () => output.lines(done))
      }))
  }
}
