import { withBasics } from '../flags.ts'
import { action } from '../invocation.ts'
import type { BackupOptions } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

const DATA_DIR = ['--data-dir <folder>', 'the hub\'s folder (default: hub, under REACH_HOME)'] as const

export function register (program: Command): void {
  withBasics(program.command('backup')
    .summary('copy a hub\'s state to a file, while it runs')
    .description('Copy the state of the hub on this host to a new file, while it runs. The file holds the hub\'s keys, so treat it as a secret.')
    .argument('<file>', 'where to write it')
    .option(...DATA_DIR))
    .action(action(async ({ args: [file], settings, output }) => {
      const report = await (await import('../../bootstrap/index.ts')).backUpHub(file, settings as BackupOptions)
      await output.report(report, async () => output.lines(`Backed up the hub ${report.hub} to ${report.file}. It holds the hub's key${report.holdsRootKey ? ' and the network\'s root key' : ''}: keep it secret.`))
    }))

  withBasics(program.command('restore')
    .summary('make a hub\'s folder from a backup')
    .description('Make a hub\'s folder from a backup. It replaces no state. The hub that was backed up must not be running anywhere.')
    .argument('<file>', 'what `reach backup` wrote')
    .option(...DATA_DIR))
    .action(action(async ({ args: [file], settings, output }) => {
      const report = await (await import('../../bootstrap/index.ts')).restoreHub(file, settings as BackupOptions)
      await output.report(report, async () => output.lines(
        `Restored the hub ${report.hub} to ${report.dataDir}. Start it with \`reach hub\`, at the address that it had.`,
        'Members stay. Its tokens end and, if it is the only hub, so do its invites, since any may have been revoked after the backup. Make new ones.'
      ))
    }))
}
