import { pino } from 'pino'
import type { Output } from './output.ts'
import type { Settings } from './settings/schema.ts'
import type { Logger } from '../node/interface.ts'

function forPeople (line: string): string {
  const { time, level, msg, traceId } = JSON.parse(line) as Record<'time' | 'level' | 'msg', string> & { traceId?: string }
  return `${time} ${level.toUpperCase().padEnd(5)} ${msg}${traceId === undefined ? '' : ` (trace ${traceId})`}`
}

/** The log of a command that stays up, on standard error: text on a terminal, and a line of JSON for each entry elsewhere. */
export function commandLogger ({ log }: Settings, output: Output): Logger {
  const isText = log?.format === undefined ? process.stderr.isTTY : log.format === 'text'
  return pino(
    { level: log?.level ?? 'info', base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: level => ({ level }) } },
    { write: line => { output.note(isText ? forPeople(line) : line.trimEnd()) } }
  )
}
