import { withMember } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Finding } from '../../node/interface.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withMember(program.command('doctor')
    .summary('check how this host, or an agent, is reached')
    .description('Check the hub link, credential, clock, addresses, relays and NAT of this host, or of an agent and the path to it. On this host it also looks for data folders with unfinished tasks. It exits with 1 if a check fails.')
    .argument('[agent]', 'a name or peer id')
    .option('--tenant <tenant>', 'the agent\'s tenant')
    .option('--folder <path>', 'where to look for unfinished tasks (default: REACH_HOME)'))
    .action(action<{ folder?: string }>(async ({ args: [name], flags, output, asMember }) => {
      const [{ ReachError }, { COMMAND_NAME }] = await Promise.all([import('../../protocols/reach-error.ts'), import('../command-name.ts')])
      const findings = await asMember(async agent => agent.diagnose(name)).catch((err: unknown): Finding[] => {
        if (!(err instanceof ReachError) || err.code === 'INVALID_CONFIG') { throw err }
        return [{ agent: COMMAND_NAME, check: err.code === 'DENIED' ? 'credential' : 'hub', status: 'fail', detail: err.message }]
      })
      if (name === undefined) {
        const [{ findLeftovers }, { systemPlatform }] = await Promise.all([import('../../node/tasks/leftovers.ts'), import('../../node/platform/system.ts')])
        const { storage } = systemPlatform()
        findings.push(...findLeftovers(storage, flags.folder ?? storage.home, COMMAND_NAME))
      }
      await output.report(findings, async () => output.table([], findings.flatMap(({ status, check, detail, fix }) => [
        [status, check, detail],
        ...fix === undefined ? [] : [['', 'fix', fix]]
      ])))
      if (findings.some(({ status }) => status === 'fail')) { process.exitCode = 1 }
    }))
}
