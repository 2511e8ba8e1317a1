import { addAbortSignal } from 'node:stream'
import { parseJson } from '../node/json.ts'
import { MiB } from '../protocols/limits.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { MAX_TEXT } from './input.ts'

const NEWLINE = 0x0a

/** The lines of a stream, as many at a time as have come. */
async function * linesOf (source: AsyncIterable<Buffer>): AsyncGenerator<Buffer[]> {
  let open: Buffer[] = []
  let openBytes = 0
  for await (const chunk of source) {
    const lines: Buffer[] = []
    let from = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, from = end + 1)) {
      lines.push(openBytes === 0 ? chunk.subarray(from, end) : Buffer.concat([...open, chunk.subarray(from, end)]))
      open = []
      openBytes = 0
    }
    open.push(chunk.subarray(from))
    yield lines
    if ((openBytes += chunk.length - from) > MAX_TEXT) { throw new ReachError('TOO_LARGE', `a line of the input is longer than ${MAX_TEXT / MiB} MiB.`) }
  }
  if (openBytes > 0) { yield [Buffer.concat(open)] }
}

async function * fromInput (raw: boolean, signal: AbortSignal): AsyncGenerator<unknown[]> {
  const utf8 = new TextDecoder('utf-8', { fatal: true })
  let number = 0
  const read = (line: Buffer): unknown[] => {
    const what = `line ${++number} of the input`
    if (!raw) { return line.toString().trim() === '' ? [] : [parseJson(line, what)] }
    try {
      return [utf8.decode(line).replace(/\r$/, '')]
    } catch {
      throw new ReachError('INVALID_INPUT', `${what} is not UTF-8 text.`)
    }
  }
  for await (const lines of linesOf(addAbortSignal(signal, process.stdin))) {
    const messages: unknown[] = []
    try {
      for (const line of lines) { messages.push(...read(line)) }
    } finally {
      // Those before a bad line are published, however the input was cut into chunks.
      yield messages
    }
  }
}

/** The messages that a command was given, some at a time: its argument, or else each line of standard input. */
export function readMessages (argument: string | undefined, raw: boolean, signal: AbortSignal): Iterable<unknown[]> | AsyncIterable<unknown[]> {
  if (argument === undefined || argument === '-') { return fromInput(raw, signal) }
  return [[raw ? argument : parseJson(Buffer.from(argument), 'the message')]]
}
