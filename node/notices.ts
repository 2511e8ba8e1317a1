import { join } from 'node:path'
import { codeOf } from '../protocols/reach-error.ts'
import type { Storage } from './platform/storage.ts'
import type { z } from 'zod'

/** What running hubs or gateways have left in a folder under `REACH_HOME`, for the programs beside them. */
export function readNotices<Notice extends object> (storage: Storage, folder: string, schema: z.ZodType<Notice>): Array<Notice & { path: string }> {
  return storage.list(join(storage.home, folder)).filter(name => name.endsWith('.json')).flatMap(name => {
    const path = join(storage.home, folder, name)
    try {
      return [{ ...schema.parse(JSON.parse(storage.read(path) ?? '')), path }]
    } catch {
      // It is not ours to read, or is being rewritten.
      return []
    }
  })
}

export function isAlive (pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (err) {
    return codeOf(err) === 'EPERM'
  }
}
