import { z } from 'zod'
import { quote } from '../../protocols/field-path.ts'
import { matchesPattern, plainName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { listSetting, settings } from '../options.ts'

const MAX_ROLES = 64

/** How an issuer's claims become an identity. A claim is named by its path, such as `kubernetes.io.namespace`. */
export interface ClaimRules {
  /** The claim that gives each. A tenant or name that is asked for must be there. */
  claims?: { tenant?: string, name?: string, roles?: string }
  /** Claims that must match one of some patterns, where `*` stands for any text. */
  require?: Record<string, string | string[]>
}

const claimPath = z.string().min(1).optional()

export const claimRules = {
  claims: settings({ tenant: claimPath, name: claimPath, roles: claimPath }).optional(),
  require: z.record(z.string(), listSetting(z.string())).optional()
}

/** Who an organisation's issuer says that someone is. */
export interface Vouched {
  /** The issuer's own name for them. */
  subject: string
  tenant?: string
  name?: string
  roles: string[]
  /** When the token or certificate runs out, in milliseconds since 1970. */
  expires: number
}

export function unvouched (message: string, cause?: unknown): ReachError {
  return new ReachError('DENIED', message, { details: { reason: 'identity' }, cause })
}

/** A key may have dots of its own, as Kubernetes' has, so the longest that fits is taken. */
function claimAt (value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) { return undefined }
  const [key] = Object.keys(value).filter(key => path === key || path.startsWith(`${key}.`)).sort((a, b) => b.length - a.length)
  if (key === undefined) { return undefined }
  const found = (value as Record<string, unknown>)[key]
  return key === path ? found : claimAt(found, path.slice(key.length + 1))
}

function texts (claims: object, path: string): string[] {
  const value = claimAt(claims, path)
  // Only OAuth's scopes are a list in one string. Splitting any other would make "not admin" an admin.
  const values = typeof value === 'string' && ['scope', 'scp'].includes(path) ? value.split(' ') : [value].flat()
  return values.filter(one => ['string', 'number', 'boolean'].includes(typeof one)).map(String)
}

/** `what` is for messages: `the token` or `the certificate`. */
export function mapClaims (claims: object, rules: ClaimRules, what: string): Pick<Vouched, 'tenant' | 'name' | 'roles'> {
  for (const [path, patterns] of Object.entries(rules.require ?? {})) {
    if (!texts(claims, path).some(text => [patterns].flat().some(pattern => matchesPattern(pattern, text)))) {
      throw unvouched(`${what}'s claim ${quote(path)} is missing, or is not one that is admitted here.`)
    }
  }
  const one = (part: 'tenant' | 'name'): string | undefined => {
    const path = rules.claims?.[part]
    if (path === undefined) { return undefined }
    const found = texts(claims, path)
    if (found.length !== 1) { throw unvouched(`${what} has ${found.length === 0 ? 'no' : 'more than one'} claim ${quote(path)}, which gives the ${part}.`) }
    const { error } = plainName.safeParse(found[0])
    if (error !== undefined) { throw unvouched(`${what}'s claim ${quote(path)} is ${quote(found[0])}, and a ${part} ${error.issues[0].message}.`) }
    return found[0]
  }
  // A group such as "Domain Users" cannot be named in a policy, and so is no role.
  const roles = rules.claims?.roles === undefined ? [] : [...new Set(texts(claims, rules.claims.roles))].filter(role => plainName.safeParse(role).success)
  if (roles.length > MAX_ROLES) { throw unvouched(`${what} gives ${roles.length} roles, and the limit is ${MAX_ROLES}.`) }
  return { tenant: one('tenant'), name: one('name'), roles }
}
