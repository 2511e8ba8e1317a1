import { z } from 'zod'
import { checkSettings, settings } from '../node/options.ts'
import { INVITE_LIFE } from '../protocols/limits.ts'
import { writeInvite } from '../protocols/membership/invite.ts'
import { DEFAULT_TENANT, isPattern, matchesPattern, namePattern, plainName } from '../protocols/names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import type { Authority } from './authority.ts'
import type { Journal } from './journal.ts'
import type { Database } from '../node/database.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Fact } from '../protocols/federation.ts'
import type { HubAddress, Invite } from '../protocols/membership/invite.ts'

const unlimited = z.literal(Infinity)

export const inviteOptions = settings({
  name: namePattern.default('*'),
  tenant: plainName.default(DEFAULT_TENANT),
  roles: z.array(plainName).max(64).default([]),
  provide: z.boolean().default(true),
  relay: z.boolean().default(false),
  hub: z.boolean().default(false),
  uses: z.union([z.number().int().positive(), unlimited], 'must be a whole number above 0').default(Infinity),
  ttl: z.union([z.number().positive().max(8e15), unlimited, z.literal('never').transform(() => Infinity)], 'must be a number of milliseconds above 0, or "never"').default(INVITE_LIFE)
})

/** Enough for one to be up, in a text that is still pasted. A member learns of the rest once it is in. */
const HUBS_IN_INVITE = 5

const anyRow = z.object({})

function refusal (reason: string, message: string): ReachError {
  return new ReachError('DENIED', `${message} Ask for a new one: \`reach invite\`.`, { details: { reason } })
}

/** Makes invites, and decides whether one admits a name. The hub keeps what an invite allows, never its text. */
export class Invites {
  constructor (private readonly database: Database, private readonly authority: Authority, private readonly journal: Journal, private readonly platform: Platform) {}

  /** An `id` that was used before makes the same invite again, with new addresses. `hubs` starts with this one. */
  make (given: unknown, hubs: HubAddress[], id = this.newId()): string {
    const { uses, ttl, hub, relay, ...granted } = checkSettings(inviteOptions, given, 'invite')
    const { trust, key } = this.authority
    if (hub) { this.checkHubInvite({ ...granted, relay }) }
    const kind: Invite['kind'] = (hub && 'hub') || (relay ? 'relay' : 'agent')
    const redeemers = hubs.slice(0, hub || uses !== Infinity ? 1 : HUBS_IN_INVITE)
    const content = { ...granted, id, hubs: redeemers, kind, provide: granted.provide && !relay, network: trust.network, uses: uses === Infinity ? null : uses, expires: ttl === Infinity ? null : this.platform.clock.now() + ttl }
    // An open, unlimited invite needs no record: its signature says it all.
    if (content.uses !== null || !isPattern(content.name)) {
      this.database.durably(() => {
        this.database.run('INSERT OR IGNORE INTO invites VALUES (?, ?, ?, ?, 0, ?)', id, content.tenant, content.name, content.uses, content.expires)
        if (!isPattern(content.name)) { this.journal.note(id, { kind: 'name', invite: id, tenant: content.tenant, name: content.name }) }
      })
    }
    return writeInvite(content, key)
  }

  newId (): string {
    return this.platform.random.bytes(9).toString('base64url')
  }

  isClosed (id: string): boolean {
    return this.database.all(anyRow, 'SELECT 1 FROM revocations WHERE invite = ? LIMIT 1', id).length > 0
  }

  checkIssuer (invite: Invite): void {
    const { trust } = this.authority
    if (!trust.isHub(invite.issuer)) { throw refusal('foreign', 'the invite was not made by this network.') }
    if (trust.isRevoked(invite.issuer)) { throw refusal('closed', 'the hub that made the invite was revoked.') }
  }

  /** Another hub has reserved a name. Call it within a transaction. */
  reserve (fact: Extract<Fact, { kind: 'name' }>): void {
    const added = this.database.all(anyRow, 'INSERT OR IGNORE INTO invites VALUES (?, ?, ?, NULL, 0, NULL) RETURNING 1', fact.invite, fact.tenant, fact.name)
    if (added.length > 0) { this.journal.note(fact.invite, fact) }
  }

  /** Another hub knows of a use that this one does not, as after a restore from backup. Call it within a transaction. */
  countUse (id: string): void {
    this.database.run('UPDATE invites SET spent = spent + 1 WHERE id = ? AND uses IS NOT NULL', id)
  }

  /** Admits a new key, or throws. Call it within a transaction. */
  spend (invite: Invite, name: string): void {
    if (invite.expires !== null && invite.expires <= this.platform.clock.now()) { throw refusal('expired invite', `the invite expired at ${new Date(invite.expires).toISOString()}.`) }
    if (this.isClosed(invite.id)) { throw refusal('closed', 'the invite was closed when a member that it admitted was revoked.') }
    if (!matchesPattern(invite.name, name)) { throw refusal('name', `the invite is for the name "${invite.name}", not "${name}".`) }
    if (isPattern(invite.name) && this.database.all(anyRow, 'SELECT 1 FROM invites WHERE tenant = ? AND name = ? LIMIT 1', invite.tenant, name).length > 0) {
      throw refusal('name', `the name "${name}" is reserved by an invite that names it outright, and this invite does not.`)
    }
    if (invite.uses === null) { return }
    // One hub counts the uses, so that no partition can spend one twice.
    if (invite.issuer !== this.authority.key.id) { throw refusal('issuer', `an invite with limited uses is redeemed only by the hub that made it, ${invite.issuer}.`) }
    const spent = this.database.all(anyRow, 'UPDATE invites SET spent = spent + 1 WHERE id = ? AND spent < uses RETURNING 1', invite.id)
    if (spent.length === 0) { throw refusal('spent', `the invite is spent: it was good for ${invite.uses} ${invite.uses === 1 ? 'use' : 'uses'}.`) }
  }

  private checkHubInvite ({ name, tenant, roles, provide, relay }: Pick<Invite, 'name' | 'tenant' | 'roles' | 'provide'> & { relay: boolean }): void {
    if (name !== '*' || tenant !== DEFAULT_TENANT || roles.length > 0 || !provide || relay) {
      throw new ReachError('INVALID_CONFIG', 'invite: a hub serves every tenant, and is a relay too, so its invite takes no name, tenant, roles, provide or relay.')
    }
    this.authority.checkHoldsRoot()
  }
}
