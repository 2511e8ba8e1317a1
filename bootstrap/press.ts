import { hash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { waitUpTo } from '../protocols/clock.ts'
import { SECOND } from '../protocols/limits.ts'
import type { Authority } from './authority.ts'
import type { Database } from '../node/database.ts'
import type { Member } from '../node/member/member.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Document } from '../protocols/document.ts'

/** A member that does not answer gets the document when it does. */
const PUSH_WAIT = SECOND

/** Where a hub writes the network's documents. */
export class Press {
  constructor (private readonly authority: Authority, private readonly member: Member, private readonly clock: Clock) {}

  /** Signs and stores a new edition, which starts to spread. A body that has not changed makes none. */
  write (name: string, body: unknown): Document {
    const known = this.member.documents.get(name)
    if (known !== undefined && !this.authority.trust.isRevoked(known.hub) && isDeepStrictEqual(known.body, body)) { return known }
    return this.sign(name, body)
  }

  /** Makes a new edition, whatever the body. */
  sign (name: string, body: unknown): Document {
    const { documents } = this.member
    // The clock carries the counter past editions that this hub has missed, behind a partition or in a backup.
    const counter = Math.max((documents.get(name)?.counter ?? 0) + 1, Math.floor(this.clock.now()))
    documents.adopt(this.authority.document(name, counter, body))
    return documents.get(name) as Document
  }

  /** Writes it, and resolves once the members and hubs that this hub can reach have it. */
  async publish (name: string, body: unknown): Promise<Document> {
    const document = this.write(name, body)
    await waitUpTo(this.clock, PUSH_WAIT, this.member.trade.settled())
    return document
  }

  /** For a hub's option. A restart with the same file must not undo what was applied since. */
  async publishIfEdited (name: string, body: unknown, database: Database): Promise<void> {
    const digest = hash('sha256', JSON.stringify(body), 'buffer')
    if (database.setting(`${name} option`)?.equals(digest) === true) { return }
    await this.publish(name, body)
    database.set(`${name} option`, digest)
  }
}
