import { z } from 'zod'
import { blob } from '../../node/database.ts'
import { inviteTerms } from '../../protocols/federation.ts'
import { DAY } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { decode, pack } from '../../protocols/value/codec.ts'
import { isoOrNull } from './lifetime.ts'
import type { Actor } from './actor.ts'
import type { InviteReport, InviteState } from './interface.ts'
import type { Database } from '../../node/database.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { InviteTerms } from '../../protocols/federation.ts'
import type { Invite } from '../../protocols/membership/invite.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { Journal } from '../journal.ts'

const MAX_INVITES = 250_000
/** How long an expired invite is still listed. */
const KEEP_EXPIRED = 90 * DAY

const anyRow = z.object({})
const row = z.object({ terms: blob.transform(packed => inviteTerms.parse(decode(packed))), used: z.number(), revoked: z.number(), closed: z.number() })
const SELECT = 'SELECT terms, used, revoked, EXISTS (SELECT 1 FROM revocations WHERE invite = invites.id) AS closed FROM invites'

export interface InviteBookParts {
  database: Database
  journal: Journal
  trust: Trust
  clock: Clock
  events: Events
  actor: Actor
}

/** Every invite that any hub has made: what it allows, and never its text. Call what writes within a transaction. */
export class InviteBook {
  private size = 0

  constructor (private readonly parts: InviteBookParts) {}

  list (): InviteReport[] {
    return this.parts.database.all(row, `${SELECT} ORDER BY rowid`).map(found => this.report(found))
  }

  get (id: string): InviteReport | undefined {
    return this.parts.database.all(row, `${SELECT} WHERE id = ?`, id).map(found => this.report(found))[0]
  }

  /** Does nothing for one that is known. One that is not was just made, or made since the backup that this hub was restored from. */
  enter (invite: Omit<Invite, 'text'>, by: string): void {
    if (this.get(invite.id) !== undefined) { return }
    if (this.size >= MAX_INVITES) {
      this.parts.events.refuse('invites')
      throw new ReachError('OVERLOADED', `the network has ${MAX_INVITES.toLocaleString('en')} invites, which is the limit. One invite can admit many agents.`)
    }
    this.merge(inviteTerms.parse({ ...invite, hub: invite.issuer, by }), false)
  }

  /** A revocation is never undone, so hubs agree in whatever order they hear. */
  merge (terms: InviteTerms, revoked: boolean): void {
    const { database, clock } = this.parts
    if ((terms.expires ?? Infinity) < clock.now() - KEEP_EXPIRED) { return }
    if (database.all(anyRow, 'INSERT OR IGNORE INTO invites VALUES (?, ?, ?, 0, 0) RETURNING 1', terms.id, Buffer.from(pack(terms)), terms.expires).length > 0) {
      this.size++
      this.share('made', terms)
    }
    if (revoked) { this.revoke(terms.id) }
  }

  revoke (id: string): void {
    const [changed] = this.parts.database.all(row.pick({ terms: true }), 'UPDATE invites SET revoked = 1 WHERE id = ? AND NOT revoked RETURNING terms', id)
    if (changed !== undefined) { this.share('revoked', changed.terms) }
  }

  countUse (entrance: string): void {
    this.parts.database.run('UPDATE invites SET used = used + 1 WHERE id = ?', entrance.split('.')[0])
  }

  prune (): void {
    const { database, clock } = this.parts
    database.run('DELETE FROM invites WHERE expires < ?', clock.now() - KEEP_EXPIRED)
    database.run('DELETE FROM journal WHERE kind = ? AND subject NOT IN (SELECT id FROM invites)', 'invite')
    this.size = database.all(z.object({ count: z.number() }), 'SELECT count(*) AS count FROM invites')[0].count
  }

  private share (action: 'made' | 'revoked', terms: InviteTerms): void {
    const { journal, events, actor } = this.parts
    const { by, created, expires, ...details } = terms
    journal.note(terms.id, { kind: 'invite', terms, revoked: action === 'revoked' })
    events.emit('change', { kind: 'invite', action, by: actor.name, details: { ...details, expires: isoOrNull(expires) } })
  }

  private report ({ terms, used, revoked, closed }: z.output<typeof row>): InviteReport {
    const { trust, clock } = this.parts
    const ends: Array<[InviteState, boolean]> = [
      ['revoked', revoked > 0],
      ['closed', closed > 0 || trust.isRevoked(terms.hub)],
      ['spent', used >= (terms.uses ?? Infinity)],
      ['expired', (terms.expires ?? Infinity) <= clock.now()]
    ]
    return { ...terms, used, state: ends.find(([, holds]) => holds)?.[0] ?? 'open', created: new Date(terms.created).toISOString(), expires: isoOrNull(terms.expires) }
  }
}
