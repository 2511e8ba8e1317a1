import { existsSync, readFileSync } from 'node:fs'
import { sep } from 'node:path'
import Sqlite from 'libsql'
import type { Process } from './time/process.ts'
import type { Folder, Storage } from '../node/platform/storage.ts'
import type Libsql from 'libsql'

const HOME = `${sep}reach`
const WRITES = new Set<PropertyKey>(['exec', 'run'])

/** A database or a statement, whose writes do nothing once its process is dead. */
function mortal<Target extends object> (target: Target, process: Process): Target {
  return new Proxy(target, {
    get (_, name) {
      const found: unknown = Reflect.get(target, name)
      if (typeof found !== 'function') { return found }
      if (process.state === 'dead' && WRITES.has(name)) { return () => ({ changes: 0 }) }
      return (...values: unknown[]) => name === 'prepare' ? mortal(found.apply(target, values), process) : found.apply(target, values)
    }
  })
}

/** Outside its home, the product reads only what the user names, such as a routing file or a workflow. Those are the real ones. */
const usersFile = (path: string): string | undefined => existsSync(path) ? readFileSync(path, 'utf8') : undefined

/** One host's disk, in memory. It outlives the host's processes. */
export class Disk {
  private readonly files = new Map<string, string>()
  private readonly databases = new Map<string | symbol, Libsql.Database>()
  private readonly locks = new Map<string | symbol, Process>()

  /** The disk as one process sees it. */
  storageOf (process: Process): Storage {
    const isAlive = (): boolean => process.state !== 'dead'
    const claim = (path: string): Folder | undefined => this.locks.has(path) ? undefined : this.open(path, process)
    return {
      home: HOME,
      claim,
      // A borrower is done before anything else can run.
      borrow: claim,
      memory: () => this.open(Symbol('memory'), process),
      list: path => [...new Set([...this.files.keys(), ...this.databases.keys()].flatMap(name => (
        typeof name === 'string' && name.startsWith(path + sep) ? name.slice(path.length + 1).split(sep, 1) : []
      )))],
      read: path => path.startsWith(HOME + sep) ? this.files.get(path) : usersFile(path),
      write: (path, text) => { if (isAlive()) { this.files.set(path, text) } },
      append: (path, text) => {
        if (isAlive()) { this.files.set(path, (this.files.get(path) ?? '') + text) }
        return this.files.get(path)?.length ?? 0
      },
      rename: (from, to) => { if (isAlive()) { this.files.set(to, this.files.get(from) ?? '').delete(from) } },
      remove: path => { if (isAlive()) { this.files.delete(path) } }
    }
  }

  /** Frees a dead process's locks, and undoes what it had not committed. */
  reap (process: Process): void {
    for (const path of this.locks.keys()) { this.unlock(path, process) }
  }

  close (): void {
    for (const database of this.databases.values()) { database.close() }
    this.databases.clear()
  }

  private open (path: string | symbol, process: Process): Folder {
    const database = this.databases.get(path) ?? new Sqlite(':memory:')
    this.databases.set(path, database)
    if (process.state !== 'dead') { this.locks.set(path, process) }
    return { sqlite: mortal(database, process), release: () => { this.unlock(path, process) } }
  }

  private unlock (path: string | symbol, process: Process): void {
    if (this.locks.get(path) !== process) { return }
    this.locks.delete(path)
    const database = this.databases.get(path)
    if (database?.inTransaction === true) { database.exec('ROLLBACK') }
  }
}
