import { readFileSync, writeFileSync } from 'node:fs'
import { createWhole } from '../node/platform/snapshot.ts'
import { maskText } from '../protocols/masking.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'

/** `-` is standard input, for a key that is kept in a secret store. */
export function readRootKey (file: string): string {
  try {
    return readFileSync(file === '-' ? 0 : file, 'utf8')
  } catch (cause) {
    // The key itself may have been given for its file.
    throw new ReachError('INVALID_INPUT', maskText(`cannot read the root key from the file ${file}: ${messageOf(cause)}.`))
  }
}

export function writeRootKey (file: string, text: string): void {
  try {
    createWhole(file, draft => { writeFileSync(draft, `${text}\n`) })
  } catch (cause) {
    throw new ReachError('INVALID_INPUT', `cannot write the root key to ${file}: ${messageOf(cause)}.`, { cause })
  }
}
