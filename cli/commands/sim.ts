import { InvalidArgumentError } from 'commander'
import { withBasics } from '../flags.ts'
import { action } from '../invocation.ts'
import type { SimFlags } from '../sim-run.ts'
import type { Command } from 'commander'

const wholeNumber = (least: number, most: number) => (text: string): number => {
  if (!/^\d+$/.test(text) || Number(text) < least || Number(text) > most) { throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`) }
  return Number(text)
}

export function register (program: Command): void {
  const sim = program.command('sim').description('rehearse faults on a simulated network')

  withBasics(sim.command('list').description('list the scenarios that come with the simulator'))
    .action(action(async ({ output }) => {
      const { scenarioNames, shippedScenario } = await import('../../sim/catalogue.ts')
      const names = scenarioNames()
      await output.report(names, async () => output.table(['NAME', 'WHAT HAPPENS, AND WHAT MUST HOLD'], await Promise.all(names.map(async name => [name, (await shippedScenario(name)).about ?? '']))))
    }))

  withBasics(sim.command('run').description('run scenarios, and check the invariants'))
    .argument('[scenarios...]', 'names from `reach sim list`, or paths of your own modules')
    .option('--all', 'every scenario that comes with the simulator')
    .option('--seed <n>', 'the first seed (default: 1)', wholeNumber(0, 2 ** 48))
    .option('--seeds <n>', 'how many seeds to run each with (default: 1)', wholeNumber(1, 1_000_000))
    .option('--agents <n>', 'the size of the network, for scenarios that have one', wholeNumber(1, 10_000))
    .option('--report <file>', 'write an HTML page of the runs')
    .showHelpAfterError(true)
    .action(action<SimFlags>(async invocation => (await import('../sim-run.ts')).runScenarios(invocation)))
}
