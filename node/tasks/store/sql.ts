import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import type { Failure } from '../../../protocols/failure.ts'

export type Value = string | number | Uint8Array | null

/** One of the store's own statements, in the SQL that both databases share, with `?` for parameters. Its rows come back as arrays. */
export interface OwnStatement {
  text: string
  values: Value[]
}

/** A user's statement, in the dialect of the database. Its rows come back as objects. */
export interface UserStatement {
  user: 'read' | 'write'
  text: string
  values: readonly unknown[]
}

/**
 * Store logic yields statements and is handed their rows. SQLite's driver runs it to its end in one go, so that
 * no lock is ever held across an await; PostgreSQL's awaits each statement.
 */
export type Sql<Result = void> = Generator<OwnStatement | UserStatement, Result, unknown[]>

export function * query<Row extends unknown[] = []> (text: string, ...values: Value[]): Sql<Row[]> {
  return (yield { text, values }) as Row[]
}

export interface Driver {
  /** Whether other processes use it too. */
  readonly shared: boolean
  /** Where it is, for messages. It holds no password. */
  readonly label: string
  readonly types: { bytes: string, name: string, keyed: string }
  /** One transaction, with no other writer beside it. `now` never goes back while the store is open, and is the same for all who share the store. */
  transact<Result>(synced: boolean, work: (now: number) => Sql<Result>): Result | Promise<Result>
  close(): void | Promise<void>
}

const MOST_ROWS = 128

/** Cuts a list into runs whose lengths are powers of two, so that few statements need preparing. */
export function * runs<T> (items: T[]): Generator<T[]> {
  for (let at = 0, size = MOST_ROWS; at < items.length; at += size) {
    while (size > items.length - at) { size /= 2 }
    yield items.slice(at, at + size)
  }
}

export function marks (count: number, mark = '?'): string {
  return `${mark},`.repeat(count - 1) + mark
}

/** The database refused a user's statement, which says nothing about the store. */
export class StatementRefused extends ReachError {
  constructor (cause: unknown) {
    super('INVALID_INPUT', `the SQL statement failed: ${messageOf(cause)}`, { cause })
  }
}

/** A caller must not read a fault in the handler's SQL as one in its own input. */
export function rolledBack (capability: string, { cause }: StatementRefused): Failure {
  return { code: 'HANDLER_FAILED', message: `the transaction of "${capability}" was rolled back: ${messageOf(cause)}`, cause }
}

/** SQL with its comments left out, and its strings and quoted names blanked. */
export function skeleton (text: string): string {
  return text.replace(/('[^']*'|"[^"]*"|`[^`]*`)|--.*|\/\*[^]*?(?:\*\/|$)/g, (_, quoted) => quoted === undefined ? ' ' : "''")
}

/** The statement as it is now, so that a later change to the values changes nothing. */
export function userStatement (user: UserStatement['user'], text: unknown, values: unknown = []): UserStatement {
  if (typeof text !== 'string' || !Array.isArray(values)) { throw new StatementRefused('it takes its text, then an array of values.') }
  if (/^\s*(begin|start|commit|end|rollback|abort|savepoint|release)\b|;\s*(commit|rollback)\b/i.test(skeleton(text))) { throw new StatementRefused('it already runs in a transaction, which it may not begin or end.') }
  return { user, text, values: structuredClone(values) }
}
