import { ReachError } from '../../../protocols/reach-error.ts'
import { query } from './sql.ts'
import type { Driver, Sql } from './sql.ts'

/** Append only: the stored version is how many of these have run. */
const MIGRATIONS: Array<(types: Driver['types']) => string[]> = [
  ({ bytes, name, keyed }) => ['reach_outbox', 'reach_inbox'].flatMap(table => [
    `CREATE TABLE ${table} (id ${name} PRIMARY KEY, queue ${name} NOT NULL, due FLOAT NOT NULL, tell FLOAT, line ${name}, seq FLOAT, claim ${name}, place ${name}, record ${bytes} NOT NULL) ${keyed}`,
    `CREATE INDEX ${table}_due ON ${table} (queue, due, id)`,
    `CREATE INDEX ${table}_tell ON ${table} (tell, id) WHERE tell IS NOT NULL`,
    `CREATE INDEX ${table}_line ON ${table} (line, seq) WHERE line IS NOT NULL`,
    `CREATE INDEX ${table}_claim ON ${table} (claim) WHERE claim IS NOT NULL`,
    `CREATE INDEX ${table}_place ON ${table} (place) WHERE place IS NOT NULL`,
    `CREATE TABLE ${table}_pages (id ${name}, first FLOAT, body ${bytes} NOT NULL, PRIMARY KEY (id, first)) ${keyed}`
  ]),
  ({ name, keyed }) => [
    `CREATE TABLE reach_notes (run ${name}, name ${name}, note TEXT NOT NULL, noted FLOAT NOT NULL, PRIMARY KEY (run, name)) ${keyed}`,
    'CREATE INDEX reach_notes_noted ON reach_notes (noted)'
  ]
]

/** For SQLite: gives a row if a database has ever held tasks. */
export const HAS_STORE = "SELECT 1 FROM sqlite_master WHERE name = 'reach_store'"

export interface StoreNames {
  /** What a shared store is known by, in cards. */
  id: string
  /** Never shown, so that nobody else can work out an id that this store will make. */
  salt: string
}

/** Brings the tables to the current version. A new store takes the names `fresh`. */
export function * migrate ({ types, label }: Driver, fresh: StoreNames): Sql<StoreNames> {
  yield * query('CREATE TABLE IF NOT EXISTS reach_store (version INTEGER NOT NULL, id TEXT NOT NULL, salt TEXT NOT NULL)')
  const [[version, id, salt] = [0, fresh.id, fresh.salt]] = yield * query<[number, string, string]>('SELECT version, id, salt FROM reach_store')
  if (version > MIGRATIONS.length) {
    throw new ReachError('INVALID_CONFIG', `a newer release of agent-reach wrote the task store in ${label} (format ${version}; this one reads up to ${MIGRATIONS.length}). Nothing in it was changed. Upgrade agent-reach.`)
  }
  if (version < MIGRATIONS.length) {
    for (const statement of MIGRATIONS.slice(version).flatMap(migration => migration(types))) { yield * query(statement) }
    yield * query('DELETE FROM reach_store')
    yield * query('INSERT INTO reach_store VALUES (?, ?, ?)', MIGRATIONS.length, id, salt)
  }
  return { id, salt }
}
