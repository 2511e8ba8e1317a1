import { SECOND } from '../../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { digest } from '../digest.ts'
import { StatementRefused } from './sql.ts'
import type { Driver, OwnStatement, Sql, UserStatement } from './sql.ts'
import type { Pool, PoolClient, QueryArrayConfig, QueryResult } from 'pg'

/** A replica that stalls in a transaction holds up the others for this long. The server then ends its session. */
const LONGEST_STALL = 5 * SECOND
const PATIENCE = 30 * SECOND
/** Inside our own patience, so that a slow statement is told apart from a silent server. */
const LONGEST_STATEMENT = 25 * SECOND

/** Lost connections, deadlocks, exhausted resources, shutdowns and the server's own faults. 08P01 answers a wrong number of values. */
function isStoreFault (err: unknown): boolean {
  const code = String(codeOf(err))
  return !/^[0-9A-Z]{5}$/.test(code) || /^(08(?!P01)|25P03|40|53|57|58|XX|E)/.test(code)
}

/** `pg` throws a TypeError for a value that it cannot send, and 57014 is a statement that ran out of time. Neither gets better with a retry. */
function isUsersFault (err: unknown): boolean {
  return err instanceof TypeError || codeOf(err) === '57014' || !isStoreFault(err)
}

/** Runs store logic in a schema that the replicas of one agent share. An advisory lock gives it SQLite's one writer. */
export class PostgresDriver implements Driver {
  readonly shared = true
  readonly types = { bytes: 'BYTEA', name: 'TEXT COLLATE "C"', keyed: '' }
  readonly label: string
  private readonly statements = new Map<string, { name: string, text: string }>()
  private readonly schema: string

  /** `owner` names the network, the tenant and the agent. */
  static async connect (url: string, owner: string): Promise<PostgresDriver> {
    const { default: pg } = await import('pg').catch(cause => {
      throw new ReachError('INVALID_CONFIG', 'a PostgreSQL store needs the pg package. Run `npm install pg`.', { cause })
    })
    const pool = new pg.Pool({ connectionString: url, max: 1, idleTimeoutMillis: 0, connectionTimeoutMillis: 5 * SECOND, query_timeout: PATIENCE })
    // A broken connection fails the next statement, and is replaced then.
    pool.on('error', () => {}).on('connect', client => { client.on('error', () => {}) })
    const driver = new PostgresDriver(pool, url, owner)
    try {
      await driver.transact(true, function * () { yield { text: `CREATE SCHEMA IF NOT EXISTS "${driver.schema}"`, values: [] } })
    } catch (err) {
      await pool.end()
      throw err
    }
    return driver
  }

  private constructor (private readonly pool: Pool, url: string, owner: string) {
    const { host, pathname } = new URL(url)
    this.label = `PostgreSQL at ${host}${pathname}`
    this.schema = `reach-${digest(owner)}`
  }

  async transact<Result> (synced: boolean, work: (now: number) => Sql<Result>): Promise<Result> {
    let client: PoolClient | undefined
    try {
      client = await this.pool.connect()
      const steps = work(await this.begin(client, synced))
      let step = steps.next([])
      while (step.done !== true) { step = steps.next('user' in step.value ? await this.runUsers(client, step.value) : (await client.query(this.translate(step.value))).rows) }
      await client.query('COMMIT').catch(cause => {
        throw isStoreFault(cause) ? new ReachError('OUTCOME_UNKNOWN', `${this.label} did not say whether it committed: ${messageOf(cause)}.`, { cause }) : new StatementRefused(cause)
      })
      client.release()
      return step.value
    } catch (cause) {
      const isSound = codeOf(cause) === 'INVALID_INPUT' && await client?.query('ROLLBACK').then(() => true, () => false)
      client?.release(isSound !== true)
      throw cause instanceof ReachError ? cause : new ReachError('UNAVAILABLE', `the task store in ${this.label} failed: ${messageOf(cause)}. Nothing that was already accepted is lost.`, { cause })
    }
  }

  async close (): Promise<void> {
    await this.pool.end()
  }

  /** Resolves to the server's time, so that replicas' clocks need not agree on a lease. */
  private async begin (client: PoolClient, synced: boolean): Promise<number> {
    const results = await client.query(`
      BEGIN ISOLATION LEVEL READ COMMITTED;
      SET LOCAL idle_in_transaction_session_timeout = ${LONGEST_STALL};
      SET LOCAL statement_timeout = ${LONGEST_STATEMENT};
      ${synced ? '' : 'SET LOCAL synchronous_commit = off;'}
      SELECT pg_advisory_xact_lock(hashtextextended('${this.schema}', 0));
      SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) AS now`) as unknown as QueryResult[]
    return Number(results.at(-1)?.rows[0].now)
  }

  private translate ({ text, values }: OwnStatement): QueryArrayConfig {
    let statement = this.statements.get(text)
    if (statement === undefined) {
      let mark = 0
      statement = { name: `reach${this.statements.size}`, text: text.replaceAll('?', () => `$${++mark}`).replace(/(?<!INDEX )\breach_/g, `"${this.schema}".reach_`) }
      this.statements.set(text, statement)
    }
    return { ...statement, values, rowMode: 'array' }
  }

  private async runUsers (client: PoolClient, { user, text, values }: UserStatement): Promise<unknown[]> {
    if (user === 'read') { await client.query('SAVEPOINT reading; SET LOCAL transaction_read_only = on') }
    const results: QueryResult | QueryResult[] = await client.query(text, [...values]).catch(err => { throw isUsersFault(err) ? new StatementRefused(err) : err })
    if (user === 'read') { await client.query('ROLLBACK TO reading') }
    return [results].flat().at(-1)?.rows ?? []
  }
}
