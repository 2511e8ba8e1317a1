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

function claim (path: string): Folder | undefined {
  makeFolder(path)
  // The lock is a file of its own because libsql keeps a database open until its statements are collected.
  const lock = openPrivately(join(path, 'lock'))
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE')
    const sqlite = openPrivately(join(path, DATABASE_FILE))
    return {
      sqlite,
      release () {
        sqlite.close()
        lock.close()
      }
    }
  } catch (err) {
    lock.close()
    if (codeOf(err) === 'SQLITE_BUSY') { return undefined }
    throw err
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
    claim,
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
