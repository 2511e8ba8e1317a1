import { createLocalJWKSet, errors } from 'jose'
import { z } from 'zod'
import { within } from '../../protocols/clock.ts'
import { HOUR, MINUTE, MiB, SECOND } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { isSafeUrl, keySet } from './jwt-settings.ts'
import { readNamedFile, readTls } from './pem.ts'
import { requestHttp } from './request.ts'
import type { JwtOptions } from './jwt-settings.ts'
import type { Platform } from '../platform/platform.ts'
import type { CryptoKey, JWSHeaderParameters, LocalJWKSet } from 'jose'

const FRESH = 5 * MINUTE
/** Keys outlast an issuer's outage for this long. */
const STALE = HOUR
/** Anyone can present a token with an unknown key, and must not drive requests to the issuer. */
const COOLDOWN = 5 * SECOND
/** Less than an agent waits for its enrolment, so that it hears the cause. */
const PATIENCE = 2.5 * SECOND

const discovery = z.object({ issuer: z.string(), jwks_uri: z.string().refine(isSafeUrl) })

function parse<Schema extends z.ZodType> (schema: Schema, text: string, problem: string): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(text))
  } catch {
    throw new ReachError('INVALID_CONFIG', problem)
  }
}

/** An issuer's public keys, from wherever its settings say, followed as they rotate. */
export class IssuerKeys {
  private known?: { find: LocalJWKSet, at: number }
  private attempt?: { done: Promise<void>, at: number }

  /** A file that is wrong fails here, at the start. */
  constructor (private readonly options: JwtOptions, private readonly platform: Pick<Platform, 'storage' | 'clock'>) {
    readTls(platform.storage, { ca: options.ca })
    if (typeof options.keys === 'string') { this.read(options.keys) }
  }

  async find (header: JWSHeaderParameters): Promise<CryptoKey> {
    try {
      return await (await this.newerThan(FRESH))(header)
    } catch (err) {
      if (!(err instanceof errors.JWKSNoMatchingKey)) { throw err }
      return (await this.newerThan(0))(header)
    }
  }

  private async newerThan (age: number): Promise<LocalJWKSet> {
    const now = this.platform.clock.monotonic()
    if (this.known !== undefined && now - this.known.at < age) { return this.known.find }
    if (this.attempt === undefined || now - this.attempt.at >= COOLDOWN) {
      this.attempt = { at: now, done: this.load().then(keys => { this.known = { find: createLocalJWKSet(keys), at: now } }) }
    }
    const cause = await this.attempt.done.catch((err: unknown) => err)
    if (this.known !== undefined && now - this.known.at < STALE) { return this.known.find }
    throw new ReachError('UNAVAILABLE', `cannot get the keys of the issuer ${this.options.issuer}: ${messageOf(cause).replace(/\.$/, '')}.`, { cause })
  }

  private async load (): Promise<{ keys: object[] }> {
    const { issuer, keys, jwksUrl } = this.options
    if (keys !== undefined) { return typeof keys === 'string' ? this.read(keys) : keys }
    return within(this.platform.clock, PATIENCE, undefined, async signal => {
      const url = jwksUrl ?? await this.discover(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`, signal)
      return parse(keySet, await this.get(url, signal), `${url} is not a JSON Web Key Set.`)
    })
  }

  private read (path: string): { keys: object[] } {
    return parse(keySet, readNamedFile(this.platform.storage, path, 'the key set'), `${path} is not a JSON Web Key Set, which looks like {"keys": [{"kty": ...}]}.`)
  }

  private async discover (url: string, signal: AbortSignal): Promise<string> {
    const found = parse(discovery, await this.get(url, signal), `${url} names no issuer with an https jwks_uri.`)
    if (found.issuer !== this.options.issuer) { throw new Error(`${url} is for the issuer ${found.issuer}`) }
    return found.jwks_uri
  }

  private async get (url: string, signal: AbortSignal): Promise<string> {
    const { options: { ca, bearerFile }, platform: { storage } } = this
    const headers = bearerFile === undefined ? {} : { authorization: `Bearer ${readNamedFile(storage, bearerFile, 'the token file')}` }
    const { status, text } = await requestHttp(url, { ...readTls(storage, { ca }), headers, signal, limit: MiB })
    if (status !== 200) { throw new Error(`${url} answered with status ${status}`) }
    return text
  }
}
