import { Option } from 'commander'
import { prepareCall, withCall } from '../calling.ts'
import { withMember } from '../flags.ts'
import { action } from '../invocation.ts'
import type { CallFlags } from '../calling.ts'
import type { Command } from 'commander'

interface Flags extends CallFlags {
  stream?: true
  task?: true
  key?: string
  order?: string
  detach?: true
}

export function register (program: Command): void {
  withMember(withCall(program.command('call')
    .summary('call a capability')
    .description('Call a capability, and print its result as JSON. Bytes are printed in base64, and dates and bigints as strings.')
    .argument('<capability>')
    .option('--stream', 'print each item as it arrives, one a line')
    .addOption(new Option('--task', 'submit it as a durable task, and wait for its result').conflicts('priority'))
    .addOption(new Option('--key <key>', 'the task\'s idempotency key').implies({ task: true }))
    .addOption(new Option('--order <key>', 'tasks that share one run in the order submitted').implies({ task: true }))
    .addOption(new Option('--detach', 'print the task\'s id once it is on its way, and do not wait').implies({ task: true }).conflicts('stream'))))
    .addHelpText('after', `
Examples:
  reach call weather.query '{"city": "Beijing"}'
  reach call ticket.open '{"order": 7}' --task --key order-7
  reach call story.tell --stream --raw < prompt.json`)
    .action(action<Flags>(async invocation => {
      const { args: [capability], flags, output, signal, asMember } = invocation
      const { input, options, print, finish } = await prepareCall(invocation)
      await asMember(async agent => {
        if (flags.task === true) {
          const { key, order, stream = false, detach = false, progress = false } = flags
          const { to, where, version, session, metadata, tenant, timeout, onTrace } = options
          const task = await agent.submit(capability, input, { to, where, version, session, metadata, tenant, key, order, onTrace })
          return (await import('../follow-task.ts')).followTask(task, { output, signal, timeout, stream, detach, progress, print })
        }
        if (flags.stream !== true) { return print(await agent.call(capability, input, options)) }
        for await (const item of agent.stream(capability, input, options)) { await print(item, 0) }
      })
      await finish()
    }))
}
