import { z } from 'zod'
import { blob } from '../node/database.ts'
import { MiB } from '../protocols/limits.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { TASK_LIFE } from '../protocols/task.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Events } from '../protocols/events.ts'

/** What one member may have waiting for it, and may have left for others. A letter counts as at least `LEAST_BYTES`. */
const MAILBOX_BYTES = 256 * MiB
const ALL_BYTES = 16_384 * MiB
const LEAST_BYTES = 2048
const PAGE = 256
const PAGE_BYTES = MiB

export const MAILBOX_TABLE = `
  CREATE TABLE letters (
    number INTEGER PRIMARY KEY AUTOINCREMENT, recipient TEXT NOT NULL, writer TEXT NOT NULL, slot TEXT NOT NULL,
    at REAL NOT NULL, size INTEGER NOT NULL, deposits INTEGER NOT NULL, handed INTEGER NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX letters_by_slot ON letters (recipient, writer, slot);
  CREATE INDEX letters_by_recipient ON letters (recipient, number);
  CREATE INDEX letters_by_age ON letters (at);
  CREATE TABLE letter_bodies (number INTEGER PRIMARY KEY, sealed BLOB NOT NULL) STRICT;
  CREATE TABLE mail_totals (name TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT;
  CREATE TRIGGER letter_added AFTER INSERT ON letters BEGIN
    INSERT INTO mail_totals VALUES ('to ' || NEW.recipient, NEW.size), ('from ' || NEW.writer, NEW.size), ('all', NEW.size)
    ON CONFLICT (name) DO UPDATE SET bytes = bytes + NEW.size;
  END;
  CREATE TRIGGER letter_removed AFTER DELETE ON letters BEGIN
    DELETE FROM letter_bodies WHERE number = OLD.number;
    UPDATE mail_totals SET bytes = bytes - OLD.size WHERE name IN ('to ' || OLD.recipient, 'from ' || OLD.writer, 'all');
    DELETE FROM mail_totals WHERE bytes = 0 AND name IN ('to ' || OLD.recipient, 'from ' || OLD.writer);
  END`

const numbered = z.object({ number: z.number() })
const history = numbered.extend({ deposits: z.number(), handed: z.number() })

/** The sealed letters that a hub holds for members that are away. It can read none of them. */
export class Mailbox {
  constructor (private readonly database: Database, private readonly clock: Clock, private readonly events: Events, private readonly limit = MAILBOX_BYTES) {}

  /** The members that have letters waiting. */
  get recipients (): string[] {
    return this.database.all(z.object({ name: z.string() }), "SELECT name FROM mail_totals WHERE name > 'to '").map(({ name }) => name.slice(3))
  }

  holdsFor (recipient: string): boolean {
    return this.total(`to ${recipient}`) > 0
  }

  /** Stores all of the letters or none. A full mailbox turns new ones away, and drops none that it has. */
  deposit (writer: string, recipient: string, letters: Array<{ slot: string, sealed: Buffer }>): void {
    const { database, clock } = this
    this.write(() => {
      for (const { slot, sealed } of letters) {
        const [{ number, deposits, handed } = { number: null, deposits: 0, handed: 0 }] = database.all(history, 'DELETE FROM letters WHERE recipient = ? AND writer = ? AND slot = ? RETURNING *', recipient, writer, slot)
        // A replacement keeps its place, unless a receipt for the letter before it may be on its way.
        database.run('INSERT INTO letters VALUES (?, ?, ?, ?, ?, ?, ?, ?)', handed === 0 ? number : null, recipient, writer, slot, clock.now(), Math.max(LEAST_BYTES, sealed.length), deposits + 1, handed)
        database.run('INSERT INTO letter_bodies VALUES (last_insert_rowid(), ?)', sealed)
      }
      const bounds = [[`to ${recipient}`, this.limit, `for ${recipient}`], [`from ${writer}`, this.limit, 'from this member'], ['all', ALL_BYTES, 'in all']] as const
      const full = bounds.find(([name, limit]) => this.total(name) > limit)
      if (full === undefined) { return }
      this.events.refuse('mailbox', writer)
      throw new ReachError('OVERLOADED', `the hub's mailbox is full: it holds up to ${full[1] / MiB} MiB of letters ${full[2]}. Tasks and results stay with their agents until there is room.`)
    })
  }

  /** Returns the slots that it emptied. */
  recall (writer: string, recipient: string, letters: Array<{ slot: string, deposits: number }>): string[] {
    return this.write(() => letters.filter(({ slot, deposits }) => (
      this.database.all(numbered, 'DELETE FROM letters WHERE recipient = ? AND writer = ? AND slot = ? AND deposits = ? AND handed = 0 RETURNING number', recipient, writer, slot, deposits).length > 0
    )).map(({ slot }) => slot))
  }

  /** That a letter was handed out is on the disk first, so that it can never be recalled afterwards. */
  collect (recipient: string, done: number[]): Array<{ number: number, sealed: Buffer }> {
    const { database } = this
    return this.write(() => {
      for (const number of done) { database.run('DELETE FROM letters WHERE number = ? AND recipient = ?', number, recipient) }
      let bytes = 0
      const oldest = database.all(numbered.extend({ size: z.number() }), 'SELECT number, size FROM letters WHERE recipient = ? ORDER BY number LIMIT ?', recipient, PAGE)
      return oldest.filter(({ size }, index) => (bytes += size) <= PAGE_BYTES || index === 0).map(({ number }) => {
        database.run('UPDATE letters SET handed = 1 WHERE number = ?', number)
        return { number, sealed: database.all(z.object({ sealed: blob }), 'SELECT sealed FROM letter_bodies WHERE number = ?', number)[0].sealed }
      })
    })
  }

  prune (): void {
    const expired = this.database.all(numbered, 'DELETE FROM letters WHERE number IN (SELECT number FROM letters WHERE at < ? LIMIT 10000) RETURNING number', this.clock.now() - TASK_LIFE)
    expired.forEach(() => { this.events.refuse('expired letter') })
  }

  private total (name: string): number {
    return this.database.all(z.object({ bytes: z.number() }), 'SELECT bytes FROM mail_totals WHERE name = ?', name)[0]?.bytes ?? 0
  }

  private write<Result> (work: () => Result): Result {
    try {
      return this.database.durably(work)
    } catch (cause) {
      throw cause instanceof ReachError ? cause : new ReachError('OVERLOADED', `the hub cannot write its mailbox: ${messageOf(cause)}. Is its disk full?`, { cause })
    }
  }
}
