import { randomUUID } from 'node:crypto'
import { appendFileSync, closeSync, existsSync, mkdirSync, openSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import Sqlite from 'libsql'
import { codeOf } from '../../protocols/reach-error.ts'
import type { Folder, Storage } from './storage.ts'
import type Libsql from 'libsql'

const OWNER_FOLDER = 0o700
export const OWNER_FILE = 0o600
export const DATABASE_FILE = 'state.db'
/** A claim waits for a borrower this many times, for this many milliseconds each. */
const [BORROWER_TRIES, BORROWER_WAIT] = [500, 20]
/** Takes a shared lock. */
const READ = 'SELECT count(*) FROM sqlite_master'

/** Node's recursive mkdir spins for ever where a parent exists and still answers ENOENT, as /proc does. */
export function makeFolder (path: string): void {
  if (existsSync(path)) { return }
  if (dirname(path) !== path) { makeFolder(dirname(path)) }
  try {
    mkdirSync(path, OWNER_FOLDER)
  } catch (err) {
    if (codeOf(err) !== 'EEXIST') { throw err }
  }
}

function openPrivately (path: string): Libsql.Database {
  // Only a new file is opened here: closing any descriptor of a file drops this process's locks on it.
  if (statSync(path, { throwIfNoEntry: false }) === undefined) {
    closeSync(openSync(path, 'a', OWNER_FILE))
  }
  return new Sqlite(path)
}

/** False if another connection's lock is in the way. */
function tryLock (lock: Libsql.Database, sql: string): boolean {
  try {
    lock.exec(sql)
    return true
  } catch (err) {
    if (codeOf(err) === 'SQLITE_BUSY') { return false }
    throw err
  }
}

/** An owner keeps readers out. If one gets in, the lock is only borrowed, and is waited for. */
function lockAlone (lock: Libsql.Database): boolean {
  for (let tries = 0; tries < BORROWER_TRIES; tries++) {
    if (tryLock(lock, `PRAGMA busy_timeout = ${tries === 0 ? 0 : BORROWER_WAIT}; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE`)) { return true }
    if (!tryLock(lock, `PRAGMA busy_timeout = 0; ${READ}`)) { return false }
  }
  return false
}

function open (path: string, take: (lock: Libsql.Database) => boolean): Folder | undefined {
  makeFolder(path)
  // The lock is a file of its own because libsql keeps a database open until its statements are collected.
  const lock = openPrivately(join(path, 'lock'))
  let sqlite: Libsql.Database | undefined
  try {
    sqlite = take(lock) ? openPrivately(join(path, DATABASE_FILE)) : undefined
  } finally {
    if (sqlite === undefined) { lock.close() }
  }
  return sqlite && {
    sqlite,
    release () {
      sqlite.close()
      lock.close()
    }
  }
}

function memory (): Folder {
  const sqlite = new Sqlite(':memory:')
  return { sqlite, release: () => { sqlite.close() } }
}

function unlessMissing<T> (read: () => T): T | undefined {
  try {
    return read()
  } catch (err) {
    if (codeOf(err) === 'ENOENT' || codeOf(err) === 'ENOTDIR') { return undefined }
    throw err
  }
}

export function diskStorage (home: string): Storage {
  return {
    home,
    claim: path => open(path, lockAlone),
    borrow: path => open(path, lock => tryLock(lock, `BEGIN; ${READ}`)),
    memory,
    list: path => unlessMissing(() => readdirSync(path)) ?? [],
    read: path => unlessMissing(() => readFileSync(path, 'utf8')),
    write (path, text) {
      makeFolder(dirname(path))
      // Replicas that start together write the same file.
      const draft = `${path}.${randomUUID()}.new`
      writeFileSync(draft, text, { mode: OWNER_FILE })
      renameSync(draft, path)
    },
    append (path, text) {
      makeFolder(dirname(path))
      appendFileSync(path, text, { mode: OWNER_FILE })
      return statSync(path).size
    },
    rename: renameSync,
    remove: path => { rmSync(path, { force: true }) }
  }
}
