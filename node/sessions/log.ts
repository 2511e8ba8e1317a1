import { z } from 'zod'
import { asBuffer } from '../../protocols/bytes.ts'
import { homes } from '../../protocols/session.ts'
import { blob } from '../database.ts'
import type { StoredEvent } from '../../protocols/session.ts'
import type { Database } from '../database.ts'

export const SESSION_TABLES = `
  CREATE TABLE sessions (id TEXT PRIMARY KEY, used REAL NOT NULL, events INTEGER NOT NULL, bytes INTEGER NOT NULL, homes TEXT NOT NULL) STRICT;
  CREATE INDEX sessions_used ON sessions (used);
  CREATE TABLE session_events (session TEXT NOT NULL, number INTEGER NOT NULL, key TEXT, heading TEXT NOT NULL, value BLOB, PRIMARY KEY (session, number)) STRICT;
  CREATE INDEX session_keys ON session_events (session, key, number) WHERE key IS NOT NULL`

export interface Summary {
  /** When it was last used, by the wall clock. */
  used: number
  events: number
  bytes: number
  /** The provider of each capability. */
  homes: Map<string, string>
}

/** SQLite's text ends at a NUL, and holds no lone surrogate. */
const text = JSON.stringify

const summaryRow = z.object({ used: z.number(), events: z.number(), bytes: z.number(), homes: z.string().transform(json => new Map(homes.parse(JSON.parse(json)))) })

const eventRow = z.object({ heading: z.string(), value: blob.nullable() })
  .transform(({ heading, value }): StoredEvent => ({ ...JSON.parse(heading) as StoredEvent, value: value ?? undefined }))

/** The sessions that have events, in the agent's database. State is the latest event of each key, so it is not stored twice. */
export class Log {
  constructor (private readonly database: Database) {}

  totals (): { sessions: number, bytes: number } {
    return this.database.all(z.object({ sessions: z.number(), bytes: z.number() }), 'SELECT count(*) AS sessions, total(bytes) AS bytes FROM sessions')[0]
  }

  summary (id: string): Summary | undefined {
    return this.database.all(summaryRow, 'SELECT used, events, bytes, homes FROM sessions WHERE id = ?', text(id)).at(0)
  }

  save (id: string, { used, events, bytes, homes }: Summary): void {
    this.database.run('INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)', text(id), used, events, bytes, text([...homes]))
  }

  append (id: string, { value, ...heading }: StoredEvent): void {
    const key = heading.key === undefined ? null : text(heading.key)
    this.database.run('INSERT INTO session_events VALUES (?, ?, ?, ?, ?)', text(id), heading.index, key, text(heading), value === undefined ? null : asBuffer(value))
  }

  events (id: string, from: number): StoredEvent[] {
    return this.database.all(eventRow, 'SELECT heading, value FROM session_events WHERE session = ? AND number >= ? ORDER BY number', text(id), from)
  }

  latest (id: string, key: string): StoredEvent[] {
    return this.database.all(eventRow, 'SELECT heading, value FROM session_events INDEXED BY session_keys WHERE session = ? AND key = ? ORDER BY number DESC LIMIT 1', text(id), text(key))
  }

  /** Beside `max`, SQLite takes the other columns from the row that has the maximum. */
  latestOfAll (id: string): StoredEvent[] {
    return this.database.all(eventRow, 'SELECT heading, value, max(number) FROM session_events WHERE session = ? AND key IS NOT NULL GROUP BY key', text(id))
  }

  /** Call it in a transaction. */
  removeUnusedSince (time: number): void {
    this.database.run('DELETE FROM session_events WHERE session IN (SELECT id FROM sessions WHERE used <= ?)', time)
    this.database.run('DELETE FROM sessions WHERE used <= ?', time)
  }
}
