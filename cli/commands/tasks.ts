import { Option } from 'commander'
import { time } from '../cells.ts'
import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { HubTasks, TaskPlace } from '../../bootstrap/interface.ts'
import type { TaskDetail, TaskSummary } from '../../node/tasks/interface.ts'
import type { Command } from 'commander'

interface Flags {
  agent?: string
  state?: string
  side?: string
  capability?: string
  limit?: string
  move?: true
}

function noteOn ({ waiting, error }: TaskSummary): string {
  return [...waiting === undefined ? [] : [`waits for ${waiting}`], ...error === undefined ? [] : [`${error.code}: ${error.message}`]].join('; ')
}

function holder ({ side, agent, peer }: TaskSummary & TaskPlace): string {
  return `${agent.name} ${side}${peer === undefined ? '' : ` ${side === 'sent' ? 'to' : 'from'} ${peer}`}`
}

export function register (program: Command): void {
  const tasks = program.command('tasks').description('list, show, retry and cancel the tasks of live agents')
  const sub = (name: string, description: string): Command => tasks.command(name, { isDefault: name === 'list' }).description(description).option('--agent <name>', 'ask only this agent, by name or peer id')

  withHub(sub('list', 'list tasks, newest first, at their senders and their providers')
    .option('--state <state>', 'such as dead, or unfinished')
    .addOption(new Option('--side <side>').choices(['sent', 'received']))
    .option('--capability <name>')
    .option('--limit <count>', 'at most 1000 (default: 100)'))
    .action(action<Flags>(async ({ flags: { agent, state, side, capability, limit }, output, hub }) => {
      const { tasks, silent } = await (await hub()).get<Awaited<ReturnType<HubTasks['list']>>>('tasks', { agent, state, side, capability, limit })
      await output.report(tasks, async () => {
        if (tasks.length === 0) { return output.note('No agent that is online has such a task.') }
        return output.table(['ID', 'CAPABILITY', 'STATE', 'AGENT', 'CREATED', 'NOTE'], tasks.map(task => [task.id, task.capability, task.state, holder(task), time(task.created), noteOn(task)]))
      })
      for (const { name, id } of silent) { output.note(`"${name}" (${id}) did not answer, so its tasks are missing.`) }
    }))

  withHub(sub('show', 'show a task and its events, without its input or result').argument('<id>'))
    .action(action<Flags>(async ({ args: [id], flags: { agent }, output, hub }) => {
      const task = await (await hub()).get<TaskDetail & TaskPlace>(`tasks/${encodeURIComponent(id)}`, { agent })
      await output.report(task, async () => {
        await output.table([], [['id', task.id], ['capability', task.capability], ['state', task.state], ['agent', holder(task)], ['trace', task.traceId], ['note', noteOn(task)]].filter(([, value]) => value !== ''))
        await output.lines('')
        await output.table(['AT', 'EVENT', 'NOTE'], task.events.map(({ at, type, note = '' }) => [time(at), type, note]))
      })
    }))

  const change = (verb: string): ReturnType<typeof action> => action<Flags>(async ({ args: [id], flags: { agent, move }, output, hub }) => {
    const task = await (await hub()).post<TaskSummary & TaskPlace>(`tasks/${encodeURIComponent(id)}/${verb}`, { agent, move })
    await output.report(task, async () => output.lines(`${task.id} is ${task.state}${task.waiting === undefined ? '' : `, and waits for ${task.waiting}`}.`))
  })
  withHub(sub('retry', 'run a dead, failed or cancelled task again').argument('<id>')
    .option('--move', 'take an unfinished task from its provider, though it may have started there')).action(change('retry'))
  withHub(sub('cancel', 'cancel a task that has not ended').argument('<id>')).action(change('cancel'))
}
