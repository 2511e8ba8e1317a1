import { z } from 'zod'
import { blob } from '../node/database.ts'
import { revocationMark } from '../protocols/membership/retirement.ts'
import { REVOCATION, REVOCATION_LIFE } from '../protocols/membership/revocation.ts'
import type { RevokedMember } from './interface.ts'
import type { Journal } from './journal.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Trust } from '../protocols/membership/trust.ts'

const signedRow = z.object({ signed: blob })
const pairRow = z.object({ id: z.string(), signer: z.string() })
const memberRow = z.object({ id: z.string(), name: z.string(), tenant: z.string() })

export interface RevocationsParts {
  database: Database
  trust: Trust
  journal: Journal
  clock: Clock
}

/** Every hub's revocations. Two of one key are kept apart, since a hub's retirement may void one and not the other. */
export class Revocations {
  constructor (private readonly parts: RevocationsParts) {
    this.dropVoid()
    for (const { signed } of parts.database.all(signedRow, 'SELECT signed FROM revocations')) { parts.trust.revoke(signed) }
  }

  get size (): number {
    return this.parts.database.all(z.object({ count: z.number() }), 'SELECT count(DISTINCT id) AS count FROM revocations')[0].count
  }

  /** Those whose keys may still hold a valid credential. */
  recent (): Buffer[] {
    return this.parts.database.all(signedRow, 'SELECT signed FROM revocations WHERE at > ?', this.parts.clock.now() - REVOCATION_LIFE).map(({ signed }) => signed)
  }

  /** Returns the key, unless the revocation was known or does not hold. `heard` is for a date that is believed. Call it within a transaction. */
  record (signed: Buffer, inviteOf: (id: string) => string, heard = this.parts.clock.now()): string | undefined {
    const { database, journal, trust } = this.parts
    const { content: { id, invite, at, certificate }, signer } = REVOCATION.open(signed)
    trust.checkHub(signer, certificate)
    if (!trust.mayRevoke(signer, id)) { return undefined }
    const added = database.all(z.object({}), 'INSERT OR IGNORE INTO revocations VALUES (?, ?, ?, ?, ?, ?) RETURNING 1', id, signer, invite === '' ? inviteOf(id) : invite, at, heard, signed)
    if (added.length === 0) { return undefined }
    journal.note(`${id} ${signer}`, { kind: 'revocation', signed, heard })
    return id
  }

  by (hub: string): RevokedMember[] {
    return this.parts.database.all(memberRow, 'SELECT id, coalesce(name, id) AS name, coalesce(tenant, ?) AS tenant FROM revocations LEFT JOIN members USING (id) WHERE signer = ?', '', hub)
  }

  /** The marks of a hub's revocations that this one had heard of by then. */
  heardBy (time: number, hub: string): Buffer[] {
    return this.parts.database.all(pairRow, 'SELECT id, signer FROM revocations WHERE signer = ? AND heard <= ?', hub, time).map(({ id }) => revocationMark(id))
  }

  /** Forgets those that a retirement has voided, which opens the invites that they closed. */
  dropVoid (): void {
    const { database, trust, journal } = this.parts
    const voided = database.all(pairRow, 'SELECT id, signer FROM revocations').filter(({ id, signer }) => !trust.mayRevoke(signer, id))
    if (voided.length === 0) { return }
    database.durably(() => {
      for (const { id, signer } of voided) {
        database.run('DELETE FROM revocations WHERE id = ? AND signer = ?', id, signer)
        journal.drop('revocation', `${id} ${signer}`)
      }
    })
  }
}
