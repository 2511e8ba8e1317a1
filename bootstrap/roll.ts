import { z } from 'zod'
import { quote } from '../protocols/field-path.ts'
import { DAY } from '../protocols/limits.ts'
import { maskText } from '../protocols/masking.ts'
import { entranceOf } from '../protocols/membership/attestation.ts'
import { termsMark } from '../protocols/membership/retirement.ts'
import { peerId } from '../protocols/names.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { Admissions } from './admissions.ts'
import { admission, renewal } from './eligibility.ts'
import { checkNotForgotten, noteRestoration } from './restoration.ts'
import { Revocations } from './revocations.ts'
import type { Proven } from './access/issuers.ts'
import type { Authority } from './authority.ts'
import type { Invites } from './invites.ts'
import type { Journal } from './journal.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Fact } from '../protocols/federation.ts'
import type { Credential } from '../protocols/membership/credential.ts'
import type { EnrolmentRequest } from '../protocols/membership/enrolment.ts'

const MAX_MEMBERS = 1_000_000
/** A member that has not renewed for this long leaves the table. It comes back if it ever does. */
const KEEP_LAPSED = 90 * DAY

const memberRow = z.object({ id: z.string(), tenant: z.string(), name: z.string(), invite: z.string() })
const datedRow = memberRow.extend({ expires: z.number() })

export type MemberRecord = z.output<typeof memberRow>

export type Revoked = MemberRecord & { signed: Buffer }

export interface RollParts {
  database: Database
  authority: Authority
  invites: Invites
  journal: Journal
  clock: Clock
}

/** Who has been admitted, and who has been revoked, by any hub. Every change is on the disk before it is answered. */
export class Roll {
  readonly admissions: Admissions
  readonly revocations: Revocations
  /** The hub whose roll this one is copying, on its first start. Only its word is taken for when things happened. */
  sponsor?: string
  private size = 0

  constructor (private readonly parts: RollParts) {
    this.admissions = new Admissions(parts.database, parts.clock)
    this.revocations = new Revocations({ ...parts, trust: parts.authority.trust })
    this.prune()
  }

  get members (): number {
    return this.count('members WHERE NOT hub AND id NOT IN (SELECT id FROM revocations)')
  }

  /** Retired or not. The first hub is on no roll, and only the roll knows of one that took its certificate and has not shown it since. */
  get hubs (): string[] {
    const added = this.parts.database.all(memberRow, 'SELECT * FROM members WHERE hub').map(({ id }) => id)
    return [...new Set([...this.parts.authority.trust.knownHubs, ...added])]
  }

  isHub (id: string): boolean {
    return this.hubs.includes(id)
  }

  /** For a hub, `signed` is its certificate. `peer` is proven by the connection. */
  enrol (request: EnrolmentRequest, peer: string, proven?: Proven): Credential {
    const { database, authority } = this.parts
    authority.checkInService()
    if ('renew' in request) { checkNotForgotten(authority.trust.openCredential(request.renew), database) }
    return database.durably(() => {
      const applicant = { id: peer, known: this.member(peer), proven }
      const issued = authority.issue('renew' in request ? renewal(request.renew, applicant, authority.trust) : admission(request, applicant, { ...this.parts, hubs: () => this.hubs }))
      if (applicant.known === undefined && 'invite' in request && ++this.size > MAX_MEMBERS) { throw new ReachError('OVERLOADED', `the hub has ${MAX_MEMBERS} members on its roll, which is the limit.`) }
      this.record({ ...issued, invite: entranceOf(issued), hub: issued.kind === 'hub', mark: termsMark(issued) })
      return { ...issued, signed: issued.kind === 'hub' ? authority.certify(peer) : issued.signed }
    })
  }

  /** Signs and stores the revocation of a peer id, or of every replica with a name. */
  revoke (who: string | string[], tenant?: string): Revoked[] {
    const { database, authority } = this.parts
    const members = [who].flat().flatMap(one => this.find(one, tenant)).filter(({ id }) => !authority.trust.isRevoked(id))
    return database.durably(() => members.flatMap(({ id, invite }) => this.recordRevocation(authority.revocation(id, invite))))
  }

  /** A key that is out still holds every invite that it ever came by, and a revocation names only the last. Call it within a transaction. */
  closeInvitesOf (id: string): void {
    const { database, invites } = this.parts
    const held = database.all(z.object({ invite: z.string() }), 'SELECT invite FROM former_invites WHERE member = ?1 UNION SELECT invite FROM members WHERE id = ?1', id)
    for (const { invite } of held.filter(({ invite }) => !invites.isClosed(invite))) { invites.book.revoke(invite) }
  }

  /** The members and hubs in good standing that an invite has admitted. */
  admittedBy (invite: string): string[] {
    const { database, authority } = this.parts
    const admitted = database.all(z.object({ id: z.string() }), 'SELECT id FROM members WHERE invite = ?1 OR invite GLOB ?2 UNION SELECT member FROM former_invites WHERE invite = ?1 OR invite GLOB ?2', invite, `${invite}.*`)
    return admitted.map(({ id }) => id).filter(id => !authority.trust.isRevoked(id))
  }

  /** Takes another hub's facts, with `alongside` in the same transaction. Returns who is newly revoked. */
  merge (facts: Fact[], from: string, alongside: () => void): Revoked[] {
    const { database, invites, clock } = this.parts
    const isDated = from === this.sponsor
    return database.durably(() => {
      alongside()
      return facts.flatMap(fact => {
        if (fact.kind === 'revocation') { return this.recordRevocation(fact.signed, isDated ? fact.heard : undefined) }
        if (fact.kind === 'name') { invites.reserve(fact) }
        if (fact.kind === 'restoration' && isDated) { noteRestoration(fact.at, this.parts) }
        if (fact.kind === 'invite') { invites.book.merge(fact.terms, fact.revoked) }
        const known = fact.kind === 'member' ? this.member(fact.id) : undefined
        if (fact.kind === 'member' && fact.expires > (known?.expires ?? clock.now() - KEEP_LAPSED)) {
          if (known?.invite !== fact.invite) { invites.book.countUse(fact.invite) }
          this.size += Number(known === undefined)
          this.record({ ...fact, heard: isDated ? fact.heard : undefined })
        } else if (fact.kind === 'member' && known !== undefined) {
          this.admissions.note(fact.id, fact.mark)
        }
        return []
      })
    })
  }

  /** Takes revocations that a member has kept. Returns who is newly revoked. */
  recall (revocations: Buffer[]): Revoked[] {
    return this.parts.database.durably(() => revocations.flatMap(signed => this.recordRevocation(signed)))
  }

  /** Lists a member that enrolled since the backup that this hub was restored from, so that its name revokes it and its use of an invite counts. */
  recognise (member: Credential): void {
    if (member.kind === 'hub' || this.member(member.id) !== undefined) { return }
    this.merge([{ ...member, kind: 'member', invite: entranceOf(member), hub: false, mark: termsMark(member), heard: 0 }], member.id, () => {})
  }

  prune (): void {
    const { database, clock } = this.parts
    database.run('DELETE FROM members WHERE expires < ?', clock.now() - KEEP_LAPSED)
    database.run('DELETE FROM journal WHERE kind = ? AND subject NOT IN (SELECT id FROM members)', 'member')
    database.run('DELETE FROM former_invites WHERE member NOT IN (SELECT id FROM members)')
    this.parts.invites.book.prune()
    this.admissions.prune()
    this.size = this.count('members')
  }

  private find (who: string, tenant?: string): MemberRecord[] {
    const { database, authority } = this.parts
    const found = database.all(memberRow, 'SELECT * FROM members WHERE id = ?1 OR (name = ?1 AND NOT hub)', who).filter(member => member.tenant === (tenant ?? member.tenant))
    // A key can be revoked before this hub has seen it, or after it has forgotten it.
    if (found.length === 0 && peerId.safeParse(who).success) { return [{ id: who, name: who, tenant: tenant ?? '', invite: '' }] }
    if (found.length === 0) {
      const [near] = nearNames(who, database.all(z.object({ name: z.string() }), 'SELECT DISTINCT name FROM members WHERE NOT hub').map(({ name }) => name))
      throw new ReachError('INVALID_INPUT', `no member is named ${quote(maskText(who))}. ${near === undefined ? '`reach agents list` shows the members; `reach invites revoke` and `reach tokens revoke` take back the rest.' : `Did you mean "${near}"?`}`)
    }
    const tenants = new Set(found.filter(({ id }) => !authority.trust.isRevoked(id)).map(member => member.tenant))
    if (tenants.size > 1) {
      throw new ReachError('INVALID_INPUT', `"${who}" names members of several tenants (${[...tenants].join(', ')}). Say which tenant, or give a peer id.`)
    }
    return found
  }

  private member (id: string): MemberRecord & { expires: number } | undefined {
    return this.parts.database.all(datedRow, 'SELECT * FROM members WHERE id = ?', id)[0]
  }

  private record ({ id, tenant, name, invite, expires, hub, mark, heard }: MemberRecord & { expires: number, hub: boolean, mark: Buffer, heard?: number }): void {
    const { database, journal, authority } = this.parts
    database.run('INSERT OR IGNORE INTO former_invites SELECT id, invite FROM members WHERE id = ? AND invite != ?', id, invite)
    database.run('INSERT OR REPLACE INTO members VALUES (?, ?, ?, ?, ?, ?)', id, tenant, name, invite, expires, Number(hub))
    // A hub that revoked the key without knowing the member could not close its invite.
    if (authority.trust.isRevoked(id)) { database.run('UPDATE revocations SET invite = ? WHERE id = ? AND invite = ?', invite, id, '') }
    journal.note(id, { kind: 'member', id, tenant, name, invite, expires, hub, mark, heard: this.admissions.note(id, mark, heard) })
  }

  /** Returns the member, unless that revocation was known. */
  private recordRevocation (signed: Buffer, heard?: number): Revoked[] {
    const id = this.revocations.record(signed, id => this.member(id)?.invite ?? '', heard)
    if (id === undefined) { return [] }
    this.closeInvitesOf(id)
    return [{ ...this.member(id) ?? { id, name: id, tenant: '', invite: '' }, signed }]
  }

  private count (from: string): number {
    return this.parts.database.all(z.object({ count: z.number() }), `SELECT count(*) AS count FROM ${from}`)[0].count
  }
}
