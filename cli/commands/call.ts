import { prepareCall, withCall } from '../calling.ts'
import { withMember } from '../flags.ts'
import { action } from '../invocation.ts'
import type { CallFlags } from '../calling.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withMember(withCall(program.command('call')
    .summary('call a capability')
    .description('Call a capability, and print its result as JSON. Bytes are printed in base64, and dates and bigints as strings.')
    .argument('<capability>')
    .option('--stream', 'print each item as it arrives, one a line')))
    .addHelpText('after', `
Examples:
  reach call weather.query '{"city": "Beijing"}'
  reach call story.tell --stream --raw < prompt.json`)
    .action(action<CallFlags & { stream?: true }>(async invocation => {
      const { args: [capability], flags, asMember } = invocation
      const { input, options, print, finish } = await prepareCall(invocation)
      await asMember(async agent => {
        if (flags.stream !== true) { return print(await agent.call(capability, input, options)) }
        for await (const item of agent.stream(capability, input, options)) { await print(item, 0) }
      })
      await finish()
    }))
}
