import { z } from 'zod'
import { checkSettings, settings } from '../node/options.ts'
import { INVITE_LIFE } from '../protocols/limits.ts'
import { entranceOf } from '../protocols/membership/attestation.ts'
import { inviteId, readInvite, unwrapped, writeInvite } from '../protocols/membership/invite.ts'
import { DEFAULT_TENANT, isPattern, matchesPattern, namePattern, plainName } from '../protocols/names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { InviteBook } from './access/invite-book.ts'
import { ttlSetting } from './access/lifetime.ts'
import { wasRestoredSince } from './restoration.ts'
import type { InviteBookParts } from './access/invite-book.ts'
import type { Issuers } from './access/issuers.ts'
import type { Authority, Membership } from './authority.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { HubAddress, Invite } from '../protocols/membership/invite.ts'

export const inviteOptions = settings({
  name: namePattern.default('*'),
  tenant: plainName.optional(),
  roles: z.array(plainName).max(64).default([]),
  provide: z.boolean().default(true),
  relay: z.boolean().default(false),
  hub: z.boolean().default(false),
  uses: z.union([z.number().int().positive(), z.literal(Infinity)], 'must be a whole number above 0').default(Infinity),
  ttl: ttlSetting.optional(),
  issuer: plainName.optional(),
  subject: z.string().min(1).max(1024).optional()
})
  .refine(({ issuer, hub, uses }) => issuer === undefined || (!hub && uses === Infinity), 'an issuer\'s invite admits no hub, and has no limit of uses')
  .refine(({ issuer, subject }) => subject === undefined || issuer !== undefined, 'a subject needs its issuer')

/** Enough for one to be up, in a text that is still pasted. A member learns of the rest once it is in. */
const HUBS_IN_INVITE = 5

const anyRow = z.object({})

function refusal (reason: string, message: string): ReachError {
  return new ReachError('DENIED', `${message} Ask for a new one: \`reach invite\`.`, { details: { reason } })
}

export interface InvitesParts extends Omit<InviteBookParts, 'trust' | 'clock'> {
  authority: Authority
  platform: Platform
  issuers: Issuers
}

/** Makes invites, and decides whether one admits a name. */
export class Invites {
  readonly book: InviteBook

  constructor (private readonly parts: InvitesParts) {
    this.book = new InviteBook({ ...parts, trust: parts.authority.trust, clock: parts.platform.clock })
  }

  /** An `id` that was used before makes the same invite again, with new addresses. `hubs` starts with this one. */
  make (given: unknown, hubs: HubAddress[], id = this.newId()): string {
    const { uses, hub, relay, issuer, subject, ttl = issuer === undefined ? INVITE_LIFE : Infinity, ...asked } = checkSettings(inviteOptions, given, 'invite')
    const { database, actor, issuers, authority: { trust, key } } = this.parts
    const created = this.parts.platform.clock.now()
    const granted = { ...asked, tenant: asked.tenant ?? DEFAULT_TENANT, ...issuer === undefined ? {} : { attestation: issuers.attestation(issuer, { subject, tenant: asked.tenant }) } }
    if (hub) { this.checkHubInvite({ ...granted, relay }) }
    const kind: Invite['kind'] = (hub && 'hub') || (relay ? 'relay' : 'agent')
    const redeemers = hubs.slice(0, hub || uses !== Infinity ? 1 : HUBS_IN_INVITE)
    const content = { ...granted, id, hubs: redeemers, kind, provide: granted.provide && !relay, network: trust.network, uses: uses === Infinity ? null : uses, created, expires: ttl === Infinity ? null : created + ttl }
    database.durably(() => {
      this.book.enter({ ...content, issuer: key.id }, actor.name)
      if (!isPattern(content.name) && content.attestation?.givesTenant !== true) { this.reserve(content) }
    })
    return writeInvite(content, key)
  }

  /** In hex, since one that began with a dash would be taken for a flag. */
  newId (): string {
    return this.parts.platform.random.bytes(9).toString('hex')
  }

  isClosed (id: string): boolean {
    return this.parts.database.all(anyRow, 'SELECT 1 FROM revocations WHERE invite = ?1 UNION ALL SELECT 1 FROM invites WHERE id = ?1 AND revoked LIMIT 1', id).length > 0
  }

  checkIssuer (invite: Invite): void {
    const { trust } = this.parts.authority
    if (!trust.isHub(invite.issuer)) { throw refusal('foreign', 'the invite was not made by this network.') }
    if (trust.isRevoked(invite.issuer)) { throw refusal('closed', 'the hub that made the invite was retired.') }
  }

  /** From now on no open invite admits the name. Call it within a transaction. */
  reserve ({ tenant, name }: { tenant: string, name: string }): void {
    const { database, journal } = this.parts
    if (database.all(anyRow, 'INSERT OR IGNORE INTO reserved_names VALUES (?, ?) RETURNING 1', tenant, name).length > 0) { journal.note(`${tenant}/${name}`, { kind: 'name', tenant, name }) }
  }

  /** Admits a key, or throws. A retry takes no use, and is checked like any other, since a stolen hub can put any key on the roll. Call it within a transaction. */
  spend (invite: Invite, member: Membership, isRetry: boolean): void {
    const { database, authority, platform } = this.parts
    const { name, named, tenant } = member
    if (invite.expires !== null && invite.expires <= platform.clock.now()) { throw refusal('expired invite', `the invite expired at ${new Date(invite.expires).toISOString()}.`) }
    if (wasRestoredSince(invite.created, database) && this.book.get(invite.id)?.state !== 'open') { throw refusal('closed', 'the invite ended when the hub was restored from a backup.') }
    if (this.isClosed(invite.id)) {
      throw refusal('closed', this.book.get(invite.id)?.state === 'revoked' ? 'the invite was revoked.' : 'the invite was closed when a member that it admitted was revoked.')
    }
    this.checkSubject(invite, member)
    if (!matchesPattern(invite.name, name)) { throw refusal('name', `the invite is for the name "${invite.name}", not "${name}".`) }
    if (!named && database.all(anyRow, 'SELECT 1 FROM reserved_names WHERE tenant = ? AND name = ?', tenant, name).length > 0) {
      throw refusal('name', `the name "${name}" is reserved by an invite that names it outright, and this invite does not.`)
    }
    if (isRetry) { return }
    if (invite.uses !== null) {
      // One hub counts the uses, so that no partition can spend one twice. One that has lost the count admits nobody.
      if (invite.issuer !== authority.key.id) { throw refusal('issuer', `an invite with limited uses is redeemed only by the hub that made it, ${invite.issuer}.`) }
      if (this.book.get(invite.id)?.state !== 'open') { throw refusal('spent', `the invite is spent: it was good for ${invite.uses} ${invite.uses === 1 ? 'use' : 'uses'}.`) }
    }
    this.book.enter(invite, `hub/${invite.issuer}`)
    this.book.countUse(invite.id)
    if (named) { this.reserve(member) }
  }

  /** By its id, or by its text, which serves for one that this hub has not heard of too. Returns the id. */
  revoke (given: string): string {
    const id = inviteId(given)
    const invite = id === unwrapped(given) ? undefined : readInvite(given)
    if (invite !== undefined && !this.parts.authority.trust.isHub(invite.issuer)) { throw new ReachError('INVALID_INPUT', 'that invite was not made by this network.') }
    this.parts.database.durably(() => {
      if (invite !== undefined) { this.book.enter(invite, `hub/${invite.issuer}`) }
      this.book.revoke(id)
    })
    return id
  }

  /** An issuer's invites are no secret, so a revoked subject is kept out of them all, but for one that was made for it since. */
  private checkSubject ({ attestation, created }: Invite, member: Membership): void {
    if (member.attested === undefined) { return }
    const [{ at }] = this.parts.database.all(z.object({ at: z.number().nullable() }), `SELECT max(at) AS at FROM revocations WHERE invite GLOB ?1
      OR EXISTS (SELECT 1 FROM former_invites WHERE member = revocations.id AND invite GLOB ?1)
      OR EXISTS (SELECT 1 FROM members WHERE id = revocations.id AND invite GLOB ?1)`, `*.${member.attested.subject}`)
    if (at === null || (attestation?.subject !== undefined && created >= at && !this.isClosed(entranceOf(member)))) { return }
    throw new ReachError('DENIED', `a member with this identity was revoked. Only a new invite that names it admits it again: \`reach invite --issuer ${member.attested.issuer} --subject SUBJECT\`.`, { details: { reason: 'closed' } })
  }

  private checkHubInvite ({ name, tenant, roles, provide, relay }: Pick<Invite, 'name' | 'tenant' | 'roles' | 'provide'> & { relay: boolean }): void {
    if (name !== '*' || tenant !== DEFAULT_TENANT || roles.length > 0 || !provide || relay) {
      throw new ReachError('INVALID_CONFIG', 'invite: a hub serves every tenant, and is a relay too, so its invite takes no name, tenant, roles, provide or relay.')
    }
    this.parts.authority.root.signer()
  }
}
