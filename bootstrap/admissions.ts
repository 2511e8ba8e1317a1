import { z } from 'zod'
import { blob } from '../node/database.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'

export const ADMISSIONS_TABLE = 'CREATE TABLE admissions (mark BLOB PRIMARY KEY, id TEXT NOT NULL, heard REAL NOT NULL) STRICT, WITHOUT ROWID'

/** When this hub first heard of each membership, on its own clock, which no other hub can backdate. */
export class Admissions {
  constructor (private readonly database: Database, private readonly clock: Clock) {}

  /** Returns when it was first heard of. */
  note (id: string, mark: Buffer, heard = this.clock.now()): number {
    return this.database.all(z.object({ heard: z.number() }), 'INSERT INTO admissions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET heard = heard RETURNING heard', mark, id, heard)[0].heard
  }

  /** The marks of those heard of by then and not revoked by a hub other than `doubted`. The latest to renew come first. */
  heardBy (time: number, doubted: string, limit: number): Buffer[] {
    return this.database.all(z.object({ mark: blob }), `SELECT mark FROM admissions JOIN members USING (id) WHERE heard <= ?1 AND NOT hub
      AND id NOT IN (SELECT id FROM revocations WHERE signer != ?2 OR heard <= ?1) ORDER BY expires DESC LIMIT ?3`, time, doubted, limit).map(({ mark }) => mark)
  }

  prune (): void {
    this.database.run('DELETE FROM admissions WHERE id NOT IN (SELECT id FROM members)')
  }
}
