import { z } from 'zod'
import { listSetting, pathSetting, settings } from '../options.ts'
import { isLoopbackHost } from '../stack/addresses.ts'
import { claimRules } from './claims.ts'
import type { ClaimRules } from './claims.ts'

/** One issuer of JWTs. With neither `jwksUrl` nor `keys`, its keys are found by OpenID Connect discovery. */
export interface JwtOptions extends ClaimRules {
  /** The `iss` that a token must have. */
  issuer: string
  /** A token's `aud` must hold one of these, so that one meant for another service is of no use here. */
  audience: string | string[]
  /** Whom of the issuer's subjects to admit. An issuer may vouch for the public, so admitting all of them is said outright: `{ sub: '*' }`. */
  require: NonNullable<ClaimRules['require']>
  jwksUrl?: string
  /** A JSON Web Key Set, or the path of one. */
  keys?: string | { keys: object[] }
  /** The path of the CA that the issuer's HTTPS is under. Default: the public ones. */
  ca?: string
  /** The path of a token to show when fetching keys, as Kubernetes asks. */
  bearerFile?: string
}

/** Keys that were fetched in the clear could be anyone's. */
export function isSafeUrl (text: string): boolean {
  if (!URL.canParse(text)) { return false }
  const { protocol, hostname } = new URL(text)
  return protocol === 'https:' || (protocol === 'http:' && isLoopbackHost(hostname.replace(/^\[|\]$/g, '')))
}

const REQUIRE_RULE = 'must say whom to admit, as in { repository_owner: acme }, since an issuer may vouch for the public. To admit all whom it vouches for, write { sub: "*" }'

export const keySet = z.object({ keys: z.array(z.looseObject({ kty: z.string() })).max(256) })

export const jwtSetting = settings({
  issuer: z.string('must be the "iss" of the tokens').min(1),
  audience: listSetting(z.string('must be the "aud" of the tokens').min(1)),
  jwksUrl: z.string().refine(isSafeUrl, 'must be an https URL').optional(),
  keys: z.union([pathSetting, keySet], 'must be a JSON Web Key Set, or the path of one').optional(),
  ca: pathSetting.optional(),
  bearerFile: pathSetting.optional(),
  claims: claimRules.claims,
  require: z.record(z.string(), listSetting(z.string()), REQUIRE_RULE).refine(claims => Object.keys(claims).length > 0, REQUIRE_RULE)
})
  .refine(({ jwksUrl, keys }) => jwksUrl === undefined || keys === undefined, 'takes jwksUrl or keys, and not both')
  .refine(({ issuer, jwksUrl, keys }) => (jwksUrl ?? keys) !== undefined || isSafeUrl(issuer), { path: ['issuer'], error: 'must be an https URL, for its keys to be discovered. Or else give jwksUrl or keys' })
