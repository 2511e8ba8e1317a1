import { Option } from 'commander'
import { collectPairs, withSelection } from './flags.ts'
import type { SelectionFlags } from './flags.ts'
import type { Invocation } from './invocation.ts'
import type { CallOptions } from '../node/interface.ts'
import type { Command } from 'commander'

export interface CallFlags extends SelectionFlags, Pick<CallOptions, 'priority' | 'metadata'> {
  raw?: true
  progress?: true
  trace?: true
}

export interface PreparedCall {
  input: unknown
  options: CallOptions
  print(value: unknown, indent?: number): Promise<void>
  /** Leaves a terminal's prompt on a line of its own. */
  finish(): Promise<void>
}

/** What `reach call` and `reach ask` both take, after their first argument. */
export function withCall (command: Command): Command {
  return withSelection(command)
    .argument('[json]', 'the input; without it, or with -, standard input is read')
    .addOption(new Option('--raw', 'print text and bytes as they are, with no quotes or line breaks').conflicts('json'))
    .option('--progress', 'print what the handler reports, on standard error')
    .option('--trace', 'print its trace id on standard error, for `reach trace`')
    .option('--timeout <duration>', 'such as 30s (default: the capability\'s, else 5m)')
    .option('--metadata <key=value>', 'given to the handler; may be repeated', collectPairs)
    .addOption(new Option('--priority <priority>').choices(['control', 'normal', 'bulk']))
}

export async function prepareCall ({ args: [, json], flags, settings: { tenant, timeout }, output, signal }: Invocation<CallFlags>): Promise<PreparedCall> {
  const [{ readInput }, { toJson }] = await Promise.all([import('./input.ts'), import('../node/json.ts')])
  const { to, where, session, priority, metadata, providerVersion: version } = flags
  const onProgress = flags.progress && ((value: unknown): void => { output.note(toJson(value)) })
  const onTrace = flags.trace && ((id: string): void => { output.note(`trace ${id}`) })
  return {
    input: await readInput(json, signal),
    options: { to, where, version, session, priority, metadata, tenant, timeout, signal, onProgress, onTrace },
    print: async (value, indent) => flags.raw === true && (typeof value === 'string' || value instanceof Uint8Array) ? output.raw(value) : output.json(value, indent),
    finish: async () => { if (flags.raw === true && output.isTerminal) { await output.lines('') } }
  }
}
