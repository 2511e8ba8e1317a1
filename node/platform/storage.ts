import type Libsql from 'libsql'

/** A locked folder's SQLite database. */
export interface Folder {
  readonly sqlite: Libsql.Database
  /** Closes the database and frees the lock. */
  release(): void
}

/** The disk. Every method is synchronous, so that virtual time sees all of the work. */
export interface Storage {
  /** Where state lives by default. */
  readonly home: string
  /** Makes the folder if need be, and locks it until `release` or the process's death. Undefined if it is in use. */
  claim(path: string): Folder | undefined
  /** As `claim`, for a moment's reading: a claim meanwhile waits, and does not find the folder in use. */
  borrow(path: string): Folder | undefined
  /** A database that is gone once released. */
  memory(): Folder
  /** The names in a folder; none if it does not exist. */
  list(path: string): string[]
  read(path: string): string | undefined
  /** Replaces the file in one step, readable by its owner alone. */
  write(path: string, text: string): void
  /** Adds to the file, or makes it, readable by its owner alone. Returns its size in bytes. */
  append(path: string, text: string): number
  rename(from: string, to: string): void
  remove(path: string): void
}
