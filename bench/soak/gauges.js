import { copyFileSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { liveMegabytes } from '../suites/startup.js'

export const gauge = () => ({ 'heap MB': liveMegabytes(), handles: readdirSync('/dev/fd').length + process.getActiveResourcesInfo().length })

// The pages in use, counted in a copy: the files' own sizes follow SQLite's checkpoints, and not what is stored.
// Closing a file drops a process's locks on it, so this runs in none that has the database open.
export async function databaseKilobytes (folder) {
  const { default: Database } = await import('libsql')
  const copy = mkdtempSync(`${folder}-copy-`)
  try {
    for (const file of ['state.db-wal', 'state.db'].filter(file => existsSync(join(folder, file)))) { copyFileSync(join(folder, file), join(copy, file)) }
    const database = new Database(join(copy, 'state.db'))
    const { bytes } = database.prepare('SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size').get()
    database.close()
    return bytes / 1000
  } finally {
    rmSync(copy, { recursive: true })
  }
}
