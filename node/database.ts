import { z } from 'zod'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { Folder, Storage } from './platform/storage.ts'
import type Libsql from 'libsql'

export type Parameter = string | number | Buffer | null

export const blob = z.instanceof(ArrayBuffer).transform(buffer => Buffer.from(buffer))

export interface Format {
  /** Whose state this is, for messages: `agent` or `hub`. */
  owner: string
  /** SQLite's application id, which keeps a hub out of an agent's folder. */
  id: number
  /** Append only: the stored version is how many of these have run. */
  migrations: string[]
}

const SETTINGS = 'CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT'

/** For whatever is thrown while a folder's state is being loaded. An error in the settings stays as it is. */
export function unusable (path: string | false, cause: unknown): ReachError {
  if (cause instanceof ReachError && cause.code === 'INVALID_CONFIG') { return cause }
  return new ReachError('INVALID_CONFIG', `cannot use the data folder ${path}: ${messageOf(cause).replace(/\.$/, '')}. Restore it from a backup, or choose another dataDir.`, { cause })
}

/** One folder's SQLite database, locked, at the current version of its format. */
export class Database {
  private readonly statements = new Map<string, Libsql.Statement<[Parameter[]]>>()

  /** `path` false keeps it in memory. Undefined if the folder is in use. */
  static open (storage: Storage, path: string | false, format: Format): Database | undefined {
    let folder: Folder | undefined
    try {
      folder = path === false ? storage.memory() : storage.claim(path)
    } catch (cause) {
      throw new ReachError('INVALID_CONFIG', `cannot write to the data folder ${path} (${messageOf(cause)}). Set dataDir or REACH_HOME to a writable folder, or use dataDir: false to keep nothing on disk.`, { cause })
    }
    if (folder === undefined) { return undefined }
    try {
      return new Database(path, folder, format)
    } catch (cause) {
      folder.release()
      throw unusable(path, cause)
    }
  }

  static openOrFail (storage: Storage, path: string | false, format: Format): Database {
    const database = Database.open(storage, path, format)
    if (database === undefined) { throw new ReachError('INVALID_CONFIG', `the data folder ${path} is in use by another ${format.owner}. Stop that one, or choose another dataDir.`) }
    return database
  }

  private constructor (readonly path: string | false, private readonly folder: Folder, { owner, id, migrations }: Format) {
    const [{ version, application }] = this.all(z.object({ version: z.number(), application: z.number() }),
      'SELECT user_version AS version, application_id AS application FROM pragma_user_version, pragma_application_id')
    if (version > 0 && application !== id) { throw new Error(`it does not hold ${owner} state`) }
    if (version > migrations.length) { throw new Error(`a newer release of agent-reach wrote it (format ${version}; this one reads up to ${migrations.length})`) }
    // A commit then survives the process's death without waiting for the disk. `durably` survives the machine's too.
    folder.sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL')
    if (version < migrations.length) {
      this.durably(() => { folder.sqlite.exec([SETTINGS, ...migrations.slice(version), `PRAGMA application_id = ${id}`, `PRAGMA user_version = ${migrations.length}`].join(';')) })
    }
  }

  /** For the task store, which keeps tables of its own beside these. */
  get sqlite (): Libsql.Database {
    return this.folder.sqlite
  }

  run (sql: string, ...parameters: Parameter[]): void {
    this.prepare(sql).run(parameters)
  }

  all<Row extends z.ZodType> (row: Row, sql: string, ...parameters: Parameter[]): Array<z.output<Row>> {
    return this.prepare(sql).all(parameters).map(found => row.parse(found))
  }

  /** One transaction, on the disk before this returns. */
  durably<T> (work: () => T): T {
    const { sqlite } = this.folder
    sqlite.exec('PRAGMA synchronous = FULL; BEGIN IMMEDIATE')
    try {
      const result = work()
      sqlite.exec('COMMIT')
      return result
    } finally {
      if (sqlite.inTransaction) { sqlite.exec('ROLLBACK') }
      sqlite.exec('PRAGMA synchronous = NORMAL')
    }
  }

  setting (name: string): Buffer | undefined {
    return this.all(z.object({ value: blob }), 'SELECT value FROM settings WHERE name = ?', name)[0]?.value
  }

  set (name: string, value: Buffer): void {
    this.run('INSERT OR REPLACE INTO settings VALUES (?, ?)', name, value)
  }

  /** Removes a secret, and leaves no copy of it in the database's free space or its log. */
  erase (name: string): void {
    this.durably(() => { this.run('DELETE FROM settings WHERE name = ?', name) })
    // A row that has moved between pages has left copies, which only rewriting the file is sure to clear.
    this.folder.sqlite.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)')
  }

  /** A setting that is made once, and kept from then on. */
  settingOr (name: string, make: () => Buffer): Buffer {
    return this.setting(name) ?? this.durably(() => {
      const value = make()
      this.set(name, value)
      return value
    })
  }

  close (): void {
    try {
      // libsql closes the file only when its statements are collected, so the log is folded in here.
      this.folder.sqlite.exec('PRAGMA wal_checkpoint(TRUNCATE)')
    } catch {
      // On a full disk, say, the log stays for the next start to read. The lock must still go.
    }
    this.statements.clear()
    this.folder.release()
  }

  private prepare (sql: string): Libsql.Statement<[Parameter[]]> {
    let statement = this.statements.get(sql)
    if (statement === undefined) { this.statements.set(sql, statement = this.folder.sqlite.prepare<[Parameter[]]>(sql)) }
    return statement
  }
}
