import { join } from 'node:path'
import { messageOf } from '../../protocols/reach-error.ts'
import { unfinishedIn } from './housekeeping.ts'
import { HAS_STORE } from './store/schema.ts'
import type { Finding } from '../../protocols/diagnosis.ts'
import type { Storage } from '../platform/storage.ts'

/** As deep as a command's folder lies under `REACH_HOME`. */
const DEEPEST = 7

function * folders (storage: Storage, path: string, depth: number): Generator<string> {
  const names = storage.list(path)
  if (names.includes('state.db')) { return yield path }
  for (const name of depth < DEEPEST ? names : []) { yield * folders(storage, join(path, name), depth + 1) }
}

/** Undefined if an agent is running there. */
function count (storage: Storage, path: string): number[] | undefined {
  const folder = storage.borrow(path)
  if (folder === undefined) { return undefined }
  try {
    const rows = (sql: string): number[][] => folder.sqlite.prepare(sql).raw().all() as number[][]
    return rows(HAS_STORE).length === 0 ? [0, 0] : ['reach_outbox', 'reach_inbox'].map(table => rows(unfinishedIn(table))[0][0])
  } finally {
    folder.release()
  }
}

/** Looks under `root` for data folders that hold unfinished tasks, and that no agent is running in. */
export function findLeftovers (storage: Storage, root: string, agent: string): Finding[] {
  const about = { agent, check: 'tasks' } as const
  const findings = [...folders(storage, root, 0)].flatMap((path): Finding[] => {
    try {
      const [sent, received] = count(storage, path) ?? [0, 0]
      const fix = 'Start its agent again, with this as its dataDir, until they have ended; those of `reach call` go with a later command that finds their provider. Do not delete the folder before.'
      return sent + received === 0 ? [] : [{ ...about, status: 'warn', detail: `${path} holds unfinished tasks, ${sent} sent and ${received} received, and no agent runs there`, fix }]
    } catch (err) {
      return [{ ...about, status: 'warn', detail: `${path} cannot be read: ${messageOf(err)}`, fix: 'Restore it from a backup.' }]
    }
  })
  return findings.length > 0 ? findings : [{ ...about, status: 'ok', detail: `none is left unfinished under ${root}` }]
}
