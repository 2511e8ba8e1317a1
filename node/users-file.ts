import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { Storage } from './platform/storage.ts'

/** A path in a file is taken from the file's own folder, so that it means the same wherever the command runs. */
export function pathFrom (file: string, given: string): string {
  return resolve(dirname(file), given.replace(/^~(?=\/|$)/, homedir))
}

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
