import { TaskState } from '@a2a-js/sdk'
import type { Agent } from '../../index.ts'

/** Its name holds the version of its format. SQLite reads `$1` as PostgreSQL does, so long as the numbers first appear in order. */
const TABLE = 'reach_a2a_1'

const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS ${TABLE} (id TEXT PRIMARY KEY, owner TEXT NOT NULL, ref TEXT NOT NULL, content TEXT NOT NULL, context TEXT NOT NULL, message TEXT, state INTEGER NOT NULL, updated FLOAT NOT NULL)`,
  `CREATE INDEX IF NOT EXISTS ${TABLE}_ref ON ${TABLE} (ref)`,
  `CREATE INDEX IF NOT EXISTS ${TABLE}_owner ON ${TABLE} (owner, updated, id)`
]

/** What A2A knows of a durable task that the task itself does not. */
export interface Entry {
  /** The task's. */
  id: string
  owner: string
  /** Digests: of the owner and the message's id, and of what the message says. */
  ref: string
  content: string
  context: string
  /** The message that began it, in JSON. */
  message: string | null
  /** As they were when last looked at, for lists to filter and sort by. */
  state: TaskState
  updated: number
}

export type Mark = Pick<Entry, 'id' | 'state' | 'updated'>

export interface Filter {
  owner: string
  context?: string
  state?: TaskState
  since?: number
}

/** The A2A tasks, in the agent's own store, which its replicas may share. */
export class Register {
  private ready?: Promise<void>

  constructor (private readonly agent: Pick<Agent, 'sql'>) {}

  async add ({ id, owner, ref, content, context, message, state, updated }: Entry): Promise<void> {
    await this.sql(`INSERT INTO ${TABLE} VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`, [id, owner, ref, content, context, message, state, updated])
  }

  async find (owner: string, by: 'id' | 'ref', value: string): Promise<Entry | undefined> {
    return (await this.sql<Entry>(`SELECT * FROM ${TABLE} WHERE ${by} = $1 AND owner || '' = $2`, [value, owner]))[0]
  }

  async mark ({ id, state, updated }: Mark): Promise<void> {
    await this.sql(`UPDATE ${TABLE} SET state = $1, updated = $2 WHERE id = $3`, [state, updated, id])
  }

  async remove (id: string): Promise<void> {
    await this.sql(`DELETE FROM ${TABLE} WHERE id = $1`, [id])
  }

  /** A page of those that had not ended when last looked at, or were last heard of before `stale`. With no owner, only the latter. */
  async doubtful (owner: string | undefined, stale: number, after: string, limit: number): Promise<Mark[]> {
    const open = `${TaskState.TASK_STATE_SUBMITTED}, ${TaskState.TASK_STATE_WORKING}`
    const which = owner === undefined ? 'updated < $2' : `(updated < $2 OR state IN (${open})) AND owner || '' = $3`
    return this.sql<Mark>(`SELECT id, state, updated FROM ${TABLE} WHERE id > $1 AND ${which} ORDER BY id LIMIT ${limit}`, owner === undefined ? [after, stale] : [after, stale, owner])
  }

  /** The latest first, from just after `last`. */
  async page ({ owner, context, state, since }: Filter, last: Omit<Mark, 'state'> | undefined, limit: number): Promise<{ entries: Entry[], total: number }> {
    const tests = Object.entries({ 'owner =': owner, 'context =': context, 'state =': state, 'updated >=': since }).filter(([, value]) => value !== undefined)
    const [where, values] = [tests.map(([test], index) => `${test} $${index + 1}`).join(' AND '), tests.map(([, value]) => value)]
    const onward = last === undefined ? '' : `AND (updated, id) < ($${values.length + 1}, $${values.length + 2})`
    const [entries, [{ total }]] = await Promise.all([
      this.sql<Entry>(`SELECT * FROM ${TABLE} WHERE ${where} ${onward} ORDER BY updated DESC, id DESC LIMIT ${limit}`, last === undefined ? values : [...values, last.updated, last.id]),
      this.sql<{ total: number | string }>(`SELECT COUNT(*) AS total FROM ${TABLE} WHERE ${where}`, values)
    ])
    return { entries, total: Number(total) }
  }

  private async sql<Found> (text: string, values: unknown[]): Promise<Found[]> {
    await (this.ready ??= this.create())
    return this.agent.sql<Found>(text, values)
  }

  private async create (): Promise<void> {
    try {
      for (const statement of SCHEMA) { await this.agent.sql(statement) }
    } catch (err) {
      this.ready = undefined
      throw err
    }
  }
}
