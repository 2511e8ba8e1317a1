import { errors, jwtVerify } from 'jose'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { mapClaims, unvouched } from './claims.ts'
import { IssuerKeys } from './issuer-keys.ts'
import type { Vouched } from './claims.ts'
import type { JwtOptions } from './jwt-settings.ts'
import type { Platform } from '../platform/platform.ts'
import type { JWTPayload, JWTVerifyOptions } from 'jose'

/** Seconds by which the issuer's clock may differ from ours. */
const SKEW = 30

/** Checks the JWTs of one issuer. Only public-key signatures count, and a token must expire. */
export class JwtVerifier {
  private readonly keys: IssuerKeys

  /** `options` have been through `jwtSetting`. */
  constructor (private readonly options: JwtOptions, private readonly platform: Pick<Platform, 'storage' | 'clock'>) {
    this.keys = new IssuerKeys(options, platform)
  }

  /** Throws `DENIED` for a bad token, and `UNAVAILABLE` if the keys cannot be had. No error repeats the token. */
  async verify (token: string): Promise<Vouched> {
    const { issuer, audience } = this.options
    const claims = await this.open(token, { issuer, audience, requiredClaims: ['exp', 'sub'], clockTolerance: SKEW, currentDate: new Date(this.platform.clock.now()) })
      .catch((err: unknown) => { throw err instanceof ReachError ? err : unvouched(`the token ${this.explain(err)}.`) })
    return { ...mapClaims(claims, this.options, 'the token'), subject: String(claims.sub), expires: Number(claims.exp) * SECOND }
  }

  private async open (token: string, checks: JWTVerifyOptions): Promise<JWTPayload> {
    try {
      return (await jwtVerify(token, async header => this.keys.find(header), checks)).payload
    } catch (err) {
      if (!(err instanceof errors.JWKSMultipleMatchingKeys)) { throw err }
      // A token that names no key may be signed by any of the set.
      for await (const key of err) {
        try {
          return (await jwtVerify(token, key, checks)).payload
        } catch (failure) {
          if (!(failure instanceof errors.JWSSignatureVerificationFailed)) { throw failure }
        }
      }
      throw new errors.JWSSignatureVerificationFailed()
    }
  }

  private explain (err: unknown): string {
    const { issuer, audience } = this.options
    if (err instanceof errors.JWTExpired) { return 'has expired' }
    if (err instanceof errors.JWKSNoMatchingKey || err instanceof errors.JWSSignatureVerificationFailed) { return `was not signed by a key of ${issuer}` }
    if (!(err instanceof errors.JWTClaimValidationFailed)) { return `is not a JWT with a public-key signature (${messageOf(err)})` }
    if (err.claim === 'aud') { return `is not for the audience ${[audience].flat().join(' or ')}` }
    if (err.claim === 'iss') { return `is not from the issuer ${issuer}` }
    return err.claim === 'nbf' ? 'is not valid yet. Check the clocks' : `has no valid "${err.claim}"`
  }
}
