import { closeSync, existsSync, fsyncSync, linkSync, openSync, rmSync, writeFileSync } from 'node:fs'
import Sqlite from 'libsql'
import { OWNER_FILE } from './disk-storage.ts'

/** Makes a file for its owner alone, which appears whole and on the disk or not at all, and replaces none. `fill` gets an empty one. */
export function createWhole (path: string, fill: (draft: string) => void): void {
  const draft = `${path}.${process.pid}.new`
  if (existsSync(path)) { throw new Error('it exists already') }
  writeFileSync(draft, '', { mode: OWNER_FILE, flag: 'wx' })
  try {
    fill(draft)
    const descriptor = openSync(draft, 'r+')
    fsyncSync(descriptor)
    closeSync(descriptor)
    linkSync(draft, path)
  } finally {
    rmSync(draft, { force: true })
  }
}

/** Runs `read` on a database that exists, which another process may be writing. */
export function readDatabase<Result> (path: string, read: (sqlite: Sqlite.Database) => Result): Result {
  // SQLite would make it.
  if (!existsSync(path)) { throw new Error('there is no such file') }
  const sqlite = new Sqlite(path)
  try {
    sqlite.exec('PRAGMA busy_timeout = 5000')
    return read(sqlite)
  } finally {
    sqlite.close()
  }
}

/** Copies a database as it is at one moment. It holds up no writer. `change` is SQL for the copy. */
export function snapshot (sqlite: Sqlite.Database, to: string, change?: string): void {
  createWhole(to, draft => {
    sqlite.prepare('VACUUM INTO ?').run([draft])
    if (change !== undefined) { readDatabase(draft, copy => copy.exec(change)) }
  })
}
