import { once } from 'node:events'
import { fstatSync } from 'node:fs'
import { addAbortSignal } from 'node:stream'
import { parseJson, readJson } from '../node/json.ts'
import { MAX_VALUE_BYTES } from '../protocols/limits.ts'

/** Room for the escapes that JSON adds to the largest value. */
export const MAX_TEXT = 4 * MAX_VALUE_BYTES
const FIRST_BYTE_WAIT = 100

/** A shell gives a pipe or a file on purpose. Node and ssh give their children a socket, and often leave it open and silent. */
async function isInputGiven (): Promise<boolean> {
  const stdin = fstatSync(0)
  if (!stdin.isSocket()) { return stdin.isFIFO() || stdin.isFile() }
  return once(process.stdin, 'readable', { signal: AbortSignal.timeout(FIRST_BYTE_WAIT) }).then(() => true, () => false)
}

/** A command's JSON argument. `-`, or no argument, reads standard input; with nothing there it is undefined. */
export async function readInput (argument: string | undefined, signal: AbortSignal): Promise<unknown> {
  if (argument !== undefined && argument !== '-') { return parseJson(Buffer.from(argument), 'the input') }
  try {
    return argument === '-' || await isInputGiven() ? await readJson(addAbortSignal(signal, process.stdin), MAX_TEXT, 'the input') : undefined
  } finally {
    process.stdin.destroy()
  }
}
