import { resolve } from 'node:path'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { Storage } from './platform/storage.ts'

/** The text of a file that a user named. `what` is what it should hold, such as "the workflow". */
export function readUsersFile (what: string, path: string, storage: Storage): string {
  try {
    const text = storage.read(resolve(path))
    if (text === undefined) { throw new Error('there is no such file') }
    if (text.includes('\ufffd') || text.includes('\0')) { throw new Error('it is not UTF-8 text. Save it in that encoding') }
    return text
  } catch (cause) {
    throw new ReachError('INVALID_CONFIG', `cannot read ${what} ${path}: ${messageOf(cause)}.`, { cause })
  }
}
