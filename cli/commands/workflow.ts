import { withBasics, withMember } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Command } from 'commander'

async function checked (file: string): ReturnType<typeof import('../../node/workflows/load.ts').loadPlan> {
  const [{ loadPlan }, { systemPlatform }] = await Promise.all([import('../../node/workflows/load.ts'), import('../../node/platform/system.ts')])
  return loadPlan(file, systemPlatform().storage)
}

export function register (program: Command): void {
  const workflow = program.command('workflow').summary('run or check a workflow')

  withMember(workflow.command('run')
    .summary('run a workflow, and show each step as it goes')
    .description('Run a workflow, and print its output as JSON. Steps are shown on standard error. If the command is killed, the same command resumes the run.')
    .argument('<file>', 'the workflow, in YAML')
    .argument('[json]', 'the input; without it, or with -, standard input is read')
    .option('--id <id>', 'names the run: an earlier one goes on from where it ended or failed, and a new name starts afresh')
    .option('--session <id>', 'the session that the steps share')
    .option('--tenant <tenant>', 'the tenant to run it in'))
    .addHelpText('after', `
With --json, each event is a line of JSON on standard output, and the last is {"type":"result", …}.

Example:
  reach workflow run refund.yaml '{"order": 1042}'`)
    .action(action<{ id?: string, session?: string }>(async ({ args: [file, json], flags: { id, session }, output, signal, asMember }) => {
      const [{ definition }, { readInput }, { followWorkflow }] = await Promise.all([checked(file), import('../input.ts'), import('../follow-workflow.ts')])
      const input = await readInput(json, signal)
      await asMember(async agent => followWorkflow(await agent.workflow(definition), input, { id, session, resume: true }, output, signal))
    }))

  withBasics(workflow.command('check').summary('check a workflow, and run nothing').argument('<file>'))
    .action(action(async ({ args: [file], output }) => {
      const steps = (await checked(file)).steps.map(({ name, needs, action: { capability, intent } }) => ({ name, needs, capability, intent }))
      await output.report(steps, async () => output.table(['STEP', 'CALLS', 'NEEDS'], steps.map(({ name, needs, capability, intent }) => [name, capability ?? `"${intent}"`, needs.join(', ')])))
    }))
}
