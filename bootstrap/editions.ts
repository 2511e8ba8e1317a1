import { z } from 'zod'
import { blob } from '../node/database.ts'
import { DOCUMENT } from '../protocols/document.ts'
import { DAY } from '../protocols/limits.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Document } from '../protocols/document.ts'

export const EDITIONS_TABLE = 'CREATE TABLE editions (name TEXT NOT NULL, hub TEXT NOT NULL, heard REAL NOT NULL, signed BLOB NOT NULL) STRICT'

/** Of each hub's editions of a document: the first few of each day, which no burst of new ones pushes out, and the last. */
const KEPT_A_DAY = 16
const KEEP = 90 * DAY

/** The earlier editions of documents, with when this hub first had each, so that what a stolen hub wrote can be undone. */
export class Editions {
  constructor (private readonly database: Database, private readonly clock: Clock) {}

  note ({ name, hub, signed }: Document): void {
    const [own, now] = ['FROM editions WHERE name = ?1 AND hub = ?2', this.clock.now()]
    this.database.run(`DELETE FROM editions WHERE rowid IN (SELECT rowid ${own} AND heard >= ?3 ORDER BY rowid LIMIT -1 OFFSET ${KEPT_A_DAY})`, name, hub, now - now % DAY)
    // The last of the old ones was still in force afterwards.
    this.database.run(`DELETE ${own} AND rowid < (SELECT max(rowid) ${own} AND heard < ?3)`, name, hub, now - KEEP)
    this.database.run('INSERT INTO editions VALUES (?, ?, ?, ?)', name, hub, now, signed)
  }

  /** The latest edition, but for those that came from `hub` after `since`. */
  trusted (name: string, hub: string, since: number): { body: unknown } | undefined {
    return this.find('AND (hub != ? OR heard <= ?) ORDER BY rowid DESC', name, hub, since)
  }

  first (name: string): { body: unknown } | undefined {
    return this.find('ORDER BY rowid', name)
  }

  forget (hub: string, since: number): void {
    this.database.run('DELETE FROM editions WHERE hub = ? AND heard > ?', hub, since)
  }

  private find (choice: string, ...values: Array<string | number>): { body: unknown } | undefined {
    const found = this.database.all(z.object({ signed: blob }), `SELECT signed FROM editions WHERE name = ? ${choice} LIMIT 1`, ...values)
    return found.map(({ signed }) => ({ body: DOCUMENT.open(signed).content.body }))[0]
  }
}
