import { z } from 'zod'
import { blob } from '../node/database.ts'
import { PAGE, facts } from '../protocols/federation.ts'
import { decode, pack } from '../protocols/value/codec.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Fact } from '../protocols/federation.ts'

const row = z.object({ seq: z.number(), fact: blob })

/** The newest fact about each thing, in the order in which this hub learnt them. Other hubs read on from where they stopped. */
export class Journal {
  /** Called within the writer's transaction. */
  onNote?: () => void
  private last: number

  constructor (private readonly database: Database, private readonly clock: Clock) {
    this.last = database.all(z.object({ seq: z.number() }), 'SELECT coalesce(max(seq), 0) AS seq FROM journal')[0].seq
  }

  /** Call it in the transaction that makes the fact true. It replaces the fact of that kind about `subject`. */
  note (subject: string, fact: Fact): void {
    // The clock carries the sequence past what other hubs read before this one was restored from a backup.
    this.last = Math.max(this.last + 1, Math.floor(this.clock.now()))
    this.database.run('INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?)', this.last, fact.kind, subject, Buffer.from(pack(fact)))
    this.onNote?.()
  }

  drop (kind: Fact['kind'], subject: string): void {
    this.database.run('DELETE FROM journal WHERE kind = ? AND subject = ?', kind, subject)
  }

  after (cursor: number): { facts: Fact[], cursor: number, more: boolean } {
    const rows = cursor >= this.last ? [] : this.database.all(row, 'SELECT seq, fact FROM journal WHERE seq > ? ORDER BY seq LIMIT ?', cursor, PAGE)
    return { facts: facts.parse(rows.map(({ fact }) => decode(fact))), cursor: rows.at(-1)?.seq ?? cursor, more: rows.length === PAGE }
  }

  /** How far this hub has read another's journal. */
  cursorOf (hub: string): number {
    return Number(this.database.setting(`cursor ${hub}`)?.toString() ?? 0)
  }

  advance (hub: string, cursor: number): void {
    this.database.set(`cursor ${hub}`, Buffer.from(String(cursor)))
  }
}
