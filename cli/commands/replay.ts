import { withBasics } from '../flags.ts'
import { action } from '../invocation.ts'
import type { ReplayOptions } from '../../sim/replay/replay.ts'
import type { PeriodFlags } from '../period.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withBasics(program.command('replay')
    .summary('feed a recording to a local build, in the simulator')
    .description('Feed a recording to a local build of its agent, in the simulator, and show where the results differ. It touches no live agent.')
    .argument('<file>', 'what createAgent({ record }) wrote')
    .argument('[program]', 'the module that makes the agent (default: the one that was recorded)')
    .option('--since <time>', 'such as 2027-01-02T09:30Z, or 15m for that long ago')
    .option('--until <time>', 'likewise')
    .option('--trace <id>', 'only what belongs to this trace'))
    .action(action<Omit<ReplayOptions, keyof PeriodFlags> & PeriodFlags>(async invocation => {
      const flags = { ...invocation.flags, ...(await import('../period.ts')).readPeriod(invocation.flags) }
      return (await import('../replay-run.ts')).runReplay({ ...invocation, flags })
    }))
}
