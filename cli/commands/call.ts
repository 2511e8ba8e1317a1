import { Option } from 'commander'
import { collectPairs, withMember, withSelection } from '../flags.ts'
import { action } from '../invocation.ts'
import type { CallOptions } from '../../node/interface.ts'
import type { SelectionFlags } from '../flags.ts'
import type { Command } from 'commander'

interface Flags extends SelectionFlags, Pick<CallOptions, 'priority' | 'metadata'> {
  stream?: true
  raw?: true
  progress?: true
}

export function register (program: Command): void {
  withMember(withSelection(program.command('call'))
    .summary('call a capability')
    .description('Call a capability, and print its result as JSON. Bytes are printed in base64, and dates and bigints as strings.')
    .argument('<capability>')
    .argument('[json]', 'the input; without it, or with -, standard input is read')
    .option('--stream', 'print each item as it arrives, one a line')
    .addOption(new Option('--raw', 'print text and bytes as they are, with no quotes or line breaks').conflicts('json'))
    .option('--progress', 'print what the handler reports, on standard error')
    .option('--timeout <duration>', 'such as 30s (default: the capability\'s, else 5m)')
    .option('--metadata <key=value>', 'given to the handler; may be repeated', collectPairs)
    .addOption(new Option('--priority <priority>').choices(['control', 'normal', 'bulk'])))
    .addHelpText('after', `
Examples:
  reach call weather.query '{"city": "Beijing"}'
  reach call story.tell --stream --raw < prompt.json`)
    .action(action<Flags>(async ({ args: [capability, json], flags, settings: { tenant, timeout }, output, signal, asMember }) => {
      const [{ readInput }, { toJson }] = await Promise.all([import('../input.ts'), import('../../node/json.ts')])
      const input = await readInput(json, signal)
      const { to, where, session, priority, metadata, providerVersion: version } = flags
      const onProgress = flags.progress && ((value: unknown): void => { output.note(toJson(value)) })
      const options = { to, where, version, session, priority, metadata, tenant, timeout, signal, onProgress }
      const print = async (value: unknown, indent?: number): Promise<void> => (
        flags.raw === true && (typeof value === 'string' || value instanceof Uint8Array) ? output.raw(value) : output.json(value, indent)
      )
      await asMember(async agent => {
        if (flags.stream !== true) { return print(await agent.call(capability, input, options)) }
        for await (const item of agent.stream(capability, input, options)) { await print(item, 0) }
      })
      if (flags.raw === true && output.isTerminal) { await output.lines('') }
    }))
}
