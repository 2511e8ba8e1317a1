import { asBuffer } from '../../../protocols/bytes.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { StatementRefused, skeleton } from './sql.ts'
import type { Driver, OwnStatement, Sql, UserStatement } from './sql.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type Libsql from 'libsql'

const MAX_USER_STATEMENTS = 256

interface Prepared {
  statement: Libsql.Statement<[unknown[]]>
  reads: boolean
}

/** libsql ends the process on a value that it cannot bind, and binds every number as a float. */
function bindable (value: unknown): unknown {
  if (value === undefined || value === null) { return null }
  if (typeof value === 'boolean' || Number.isSafeInteger(value)) { return BigInt(value as number) }
  if (typeof value === 'string' || typeof value === 'number' || (typeof value === 'bigint' && BigInt.asIntN(64, value) === value)) { return value }
  if (value instanceof Uint8Array) { return asBuffer(value) }
  return value instanceof Date ? value.toISOString() : JSON.stringify(value)
}

/** libsql would bind a missing value as that of the statement's last run, and drop whatever follows a semicolon. */
function checkFit (text: string, values: number, reads: boolean): void {
  const code = skeleton(text)
  if ((reads || values > 0) && /;\s*[^\s;]/.test(code)) { throw new Error('one with values or rows must stand alone. Run each statement by itself.') }
  const named = new Set<string>()
  let wanted = 0
  for (const mark of code.match(/\?\d*|(?<![\p{L}\d_$])[:@$][\p{L}\d_]+/gu) ?? []) {
    if (/^\?\d/.test(mark)) { wanted = Math.max(wanted, Number(mark.slice(1))) } else if (mark === '?' || !named.has(mark)) { wanted++ }
    named.add(mark)
  }
  if (wanted !== values) { throw new Error(`it has ${wanted} parameters, and was given ${values} values.`) }
}

function isStoreFault (err: unknown): boolean {
  return /^SQLITE_(FULL|IOERR|CORRUPT|NOTADB|BUSY|NOMEM|CANTOPEN)/.test(String(codeOf(err)))
}

/** Runs store logic on a database that this process alone writes. */
export class SqliteDriver implements Driver {
  readonly shared = false
  readonly types = { bytes: 'BLOB', name: 'TEXT', keyed: 'WITHOUT ROWID' }
  private readonly own = new Map<string, Prepared>()
  private readonly users = new Map<string, Prepared>()
  private offset = -Infinity

  constructor (private readonly sqlite: Libsql.Database, private readonly clock: Clock, readonly label: string, readonly close: () => void = () => {}) {
    // Each checkpoint syncs twice, and a rarer one copies the pages that every commit touches less often.
    sqlite.exec('PRAGMA wal_autocheckpoint = 4000')
  }

  transact<Result> (synced: boolean, work: (now: number) => Sql<Result>): Result {
    const { sqlite } = this
    try {
      sqlite.exec(synced ? 'PRAGMA synchronous = FULL; BEGIN' : 'BEGIN')
      const steps = work(this.now())
      let step = steps.next([])
      while (step.done !== true) { step = steps.next('user' in step.value ? this.runUsers(step.value) : this.runOwn(step.value)) }
      sqlite.exec('COMMIT')
      return step.value
    } catch (err) {
      throw err instanceof ReachError ? err : this.explain(err)
    } finally {
      if (sqlite.inTransaction) { sqlite.exec('ROLLBACK') }
      if (synced) { sqlite.exec('PRAGMA synchronous = NORMAL') }
    }
  }

  /** It follows the wall clock forwards, and not back. */
  private now (): number {
    const monotonic = this.clock.monotonic()
    this.offset = Math.max(this.offset, this.clock.now() - monotonic)
    return Math.floor(monotonic + this.offset)
  }

  private runOwn ({ text, values }: OwnStatement): unknown[] {
    const { statement, reads } = this.own.get(text) ?? this.prepare(text, this.own)
    if (reads) { return statement.all(values) }
    statement.run(values)
    return []
  }

  private runUsers ({ user, text, values }: UserStatement): unknown[] {
    if (this.users.size >= MAX_USER_STATEMENTS) { this.users.clear() }
    if (user === 'read') { this.sqlite.exec('PRAGMA query_only = ON') }
    try {
      const { statement, reads } = this.users.get(text) ?? this.prepare(text, this.users)
      checkFit(text, values.length, reads)
      if (reads) { return statement.all(values.map(bindable)) }
      // A prepared statement would drop whatever follows its first semicolon.
      if (values.length === 0) { this.sqlite.exec(text) } else { statement.run(values.map(bindable)) }
      return []
    } catch (err) {
      throw isStoreFault(err) ? err : new StatementRefused(err)
    } finally {
      if (user === 'read') { this.sqlite.exec('PRAGMA query_only = OFF') }
    }
  }

  private prepare (text: string, cache: Map<string, Prepared>): Prepared {
    const statement = this.sqlite.prepare<[unknown[]]>(text)
    const reads = statement.columns().length > 0
    const prepared = { statement: reads && cache === this.own ? statement.raw() : statement, reads }
    cache.set(text, prepared)
    return prepared
  }

  private explain (cause: unknown): ReachError {
    const code = String(codeOf(cause))
    const kept = 'Nothing that was already accepted is lost.'
    if (code === 'SQLITE_FULL') { return new ReachError('OVERLOADED', `the task store in ${this.label} is full. ${kept} Free some space, and work goes on.`, { cause }) }
    const advice = /CORRUPT|NOTADB/.test(code) ? 'It is damaged: restore the folder from a backup.' : `${kept} Is the disk full?`
    return new ReachError('UNAVAILABLE', `the task store in ${this.label} failed: ${messageOf(cause)}. ${advice}`, { cause })
  }
}
