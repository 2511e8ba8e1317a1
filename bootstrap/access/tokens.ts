import { hash } from 'node:crypto'
import { z } from 'zod'
import { checkSettings, settings } from '../../node/options.ts'
import { quote } from '../../protocols/field-path.ts'
import { maskText } from '../../protocols/masking.ts'
import { plainName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { isoOrNull, ttlSetting } from './lifetime.ts'
import type { Actor } from './actor.ts'
import type { HubTokens, TokenOptions, TokenReport } from './interface.ts'
import type { Database } from '../../node/database.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Events } from '../../protocols/events.ts'

export const TOKENS_TABLE = 'CREATE TABLE tokens (name TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, scopes TEXT NOT NULL, maker TEXT NOT NULL, created REAL NOT NULL, expires REAL) STRICT'

const MAX_TOKENS = 1000
const OWNER = 'owner'
/** Lets masking, and scanners of leaked secrets, know one by sight. */
export const PREFIX = 'reacht_'

const scopes = z.array(z.enum(['read', 'invite', 'admin'], 'must be read, invite or admin')).min(1, 'must not be empty')
const tokenOptions = settings({ name: plainName, scopes: scopes.default(['read']), ttl: ttlSetting.default(Infinity) })
const row = z.object({ name: z.string(), scopes: z.string(), maker: z.string(), created: z.number(), expires: z.number().nullable() })
  .transform(({ name, maker, created, expires, ...rest }): TokenReport => ({ name, scopes: scopes.parse(rest.scopes.split(' ')), by: maker, created: new Date(created).toISOString(), expires: isoOrNull(expires) }))

/** A token is 256 random bits, so a plain hash keeps it, and the time that a look-up takes says nothing of it. */
export const digest = (token: string): string => hash('sha256', token)

export interface TokenParts {
  database: Database
  platform: Platform
  events: Events
  actor: Actor
}

/** They stay on the hub that made them: if hubs shared them, a stolen one could write itself a token for the hub that holds the root key. */
export class Tokens {
  /** The hub's own, which is kept whole for the commands beside it. */
  owner: string

  constructor (private readonly parts: TokenParts) {
    this.owner = parts.database.setting('owner token')?.toString() ?? this.replaceOwner()
  }

  holder (token: string): TokenReport | undefined {
    return this.inForce('digest = ?', digest(token))[0]
  }

  create (given: TokenOptions): ReturnType<HubTokens['create']> {
    const { name, scopes, ttl } = checkSettings(tokenOptions, given, 'tokens.create')
    const { database, actor, platform: { clock } } = this.parts
    if (this.inForce('name = ?', name).length > 0) { throw new ReachError('INVALID_INPUT', `a token is already named "${name}". Revoke it, or choose another name.`) }
    if (this.list().length >= MAX_TOKENS) {
      this.parts.events.refuse('tokens')
      throw new ReachError('OVERLOADED', `the hub has ${MAX_TOKENS} tokens, which is the limit. Revoke some.`)
    }
    const token = database.durably(() => this.store(name, [...new Set(scopes)], actor.name, ttl === Infinity ? null : clock.now() + ttl))
    return { ...this.told('made', this.inForce('name = ?', name, 0)[0]), token }
  }

  list (): TokenReport[] {
    return this.inForce('name != ?', '')
  }

  revoke (name: string): TokenReport {
    const { database } = this.parts
    const [found] = this.inForce('name = ?', checkSettings(z.string(), name, 'tokens.revoke'))
    if (found === undefined) { throw new ReachError('INVALID_INPUT', `no token is named ${quote(maskText(name))}. \`reach tokens list\` shows their names.`) }
    if (name === OWNER) { this.owner = this.replaceOwner() } else { database.durably(() => { database.run('DELETE FROM tokens WHERE name = ?', name) }) }
    return this.told('revoked', found)
  }

  private replaceOwner (): string {
    const { database } = this.parts
    return database.durably(() => {
      const token = this.store(OWNER, ['admin'], 'hub', null)
      database.set('owner token', Buffer.from(token))
      return token
    })
  }

  private store (name: string, scopes: string[], by: string, expires: number | null): string {
    const { database, platform: { clock, random } } = this.parts
    const token = PREFIX + random.bytes(32).toString('base64url')
    database.run('DELETE FROM tokens WHERE expires <= ?', clock.now())
    database.run('INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?, ?)', name, digest(token), scopes.join(' '), by, clock.now(), expires)
    return token
  }

  private inForce (condition: string, value: string, now = this.parts.platform.clock.now()): TokenReport[] {
    return this.parts.database.all(row, `SELECT * FROM tokens WHERE ${condition} AND (expires IS NULL OR expires > ?) ORDER BY created`, value, now)
  }

  private told (action: 'made' | 'revoked', report: TokenReport): TokenReport {
    const { events, actor } = this.parts
    events.emit('change', { kind: 'token', action, by: actor.name, details: { name: report.name, scopes: report.scopes, expires: report.expires } })
    return report
  }
}
