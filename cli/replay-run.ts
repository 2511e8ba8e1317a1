import { resolve } from 'node:path'
import { replay } from '../sim/replay/replay.ts'
import type { Invocation } from './invocation.ts'
import type { Replayed } from '../sim/replay/episode.ts'
import type { ReplayOptions, ReplayResult } from '../sim/replay/replay.ts'

const LONGEST_VALUE = 300

function show (value: unknown): string {
  const text = value === undefined ? '(nothing)' : JSON.stringify(value)
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text
}

function describe ({ at, name, from, traceId, skipped, masked, differences }: Replayed): string[] {
  if (skipped === undefined && differences.length === 0) { return [] }
  return [
    `${skipped === undefined ? 'DIFFERS' : 'skipped'}  ${at}  ${name} from ${from}${traceId === undefined ? '' : `  trace ${traceId}`}`,
    ...skipped === undefined ? [] : [`  ${skipped}`],
    ...differences.flatMap(({ at, recorded, replayed }) => [`  ${at}`, `    recorded  ${show(recorded)}`, `    replayed  ${show(replayed)}`]),
    ...masked && skipped === undefined ? ['  It was given [masked] in place of a sensitive value, which may be the cause.'] : []
  ]
}

/** The program shares this process. It must not write into the report, or pass for a success by exiting. */
async function host (file: string, options: ReplayOptions): Promise<ReplayResult> {
  const { write } = process.stdout
  const exited = (): void => {
    process.stderr.write('CANCELLED: the process ended before the replay did.\n')
    process.exitCode ||= 1
  }
  process.stdout.write = process.stderr.write.bind(process.stderr)
  process.on('exit', exited)
  try {
    return await replay(file, { ...options, onImport: program => { process.argv = [process.argv[0], resolve(program)] } })
  } finally {
    process.stdout.write = write
    process.off('exit', exited)
  }
}

async function report ({ args: [file, program], flags: { since, until, trace }, output, signal }: Invocation<ReplayOptions>): Promise<void> {
  const result = await host(file, { program, since, until, trace, signal })
  const { replayed, unreadable } = result
  const differing = replayed.filter(({ differences }) => differences.length > 0).length
  const skipped = replayed.filter(({ skipped }) => skipped !== undefined).length
  if (differing > 0 || skipped === replayed.length) { process.exitCode = 1 }
  if (unreadable > 0) { output.note(`${unreadable} of the recording's lines could not be read, and were left out.`) }
  await output.report(result, async () => {
    for (const each of replayed) { await output.lines(...describe(each)) }
    await output.lines(`${replayed.length - differing - skipped} same, ${differing} different, ${skipped} skipped`)
  })
}

/** `reach replay`. It ends the process, in which the program may have left a server open. */
export async function runReplay (invocation: Invocation<ReplayOptions>): Promise<void> {
  await report(invocation).finally(() => setTimeout(() => process.exit(), 100).unref())
}
