import { COMMAND_NAME } from '../command-name.ts'
import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { AgentReport } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

const MOST_SHOWN = 3

function some (names: string[]): string {
  return names.slice(0, MOST_SHOWN).join(', ') + (names.length > MOST_SHOWN ? ` and ${names.length - MOST_SHOWN} more` : '')
}

export function register (program: Command): void {
  withHub(program.command('agents').description('list the agents')
    .command('list', { isDefault: true }).description('list the agents that are here, or were in the last three days')
    .option('--tenant <tenant>', 'only those of this tenant')
    .option('--all', `also those that past commands joined as, named ${COMMAND_NAME}`))
    .action(action<{ all?: true }>(async ({ flags, settings: { tenant }, output, hub }) => {
      const known = await (await hub()).get<AgentReport[]>('agents', { tenant })
      const agents = known.filter(({ name, state, capabilities }) => flags.all === true || name !== COMMAND_NAME || state !== 'offline' || capabilities.length > 0)
      await output.report(agents, async () => {
        if (agents.length === 0) { return output.note('No agent has joined yet.') }
        return output.table(['NAME', 'TENANT', 'STATE', 'ID', 'CAPABILITIES'], agents.map(agent => [agent.name, agent.tenant, agent.state, agent.id, some(agent.capabilities)]))
      })
    }))
}
