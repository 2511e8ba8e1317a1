import { hash } from 'node:crypto'
import { decodeJwt } from 'jose'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { JwtVerifier } from '../../http/jwt.ts'
import { Rights } from './rights.ts'
import type { Inbound } from './visit.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Platform } from '../../platform/platform.ts'
import type { CallerOptions } from '../interface.ts'

const ADVICE = '`reach gateway token` prints the gateway\'s own.'

export interface Identified {
  rights: Rights
  /** In milliseconds since 1970. */
  expires?: number
}

/** Tokens are looked up by digest, so the time that a lookup takes says nothing of them. */
const digest = (token: string): string => hash('sha256', token, 'base64url')

/** A browser's WebSocket can set no header but its list of protocols, where a token goes in base64url. */
function tokenOf (inbound: Inbound): string | undefined {
  const header = inbound.header('authorization')
  if (header !== undefined) { return /^Bearer +(\S+)$/i.exec(header)?.[1] }
  const offered = /(?:^|[ ,])bearer\.([\w-]+)/.exec(inbound.header('sec-websocket-protocol') ?? '')?.[1]
  return offered && Buffer.from(offered, 'base64url').toString()
}

/** Says which caller a bearer token stands for. */
export class Tokens {
  private readonly known = new Map<string, Identified>()
  private readonly issuers: Array<{ caller: CallerOptions, verifier: JwtVerifier }> = []

  constructor (token: string, callers: CallerOptions[], platform: Platform, private readonly events: Events) {
    this.known.set(digest(token), { rights: new Rights('owner') })
    for (const caller of callers) {
      if (caller.jwt !== undefined) { this.issuers.push({ caller, verifier: new JwtVerifier(caller.jwt, platform) }) }
      if (caller.token === undefined) { continue }
      const rival = this.known.get(digest(caller.token))?.rights.name
      if (rival !== undefined) { throw new ReachError('INVALID_CONFIG', `the gateway's callers "${rival}" and "${caller.name}" have the same token. Give each its own.`) }
      this.known.set(digest(caller.token), { rights: new Rights(caller.name, caller.name, caller) })
    }
  }

  identify (inbound: Inbound): Identified | Promise<Identified> {
    const token = tokenOf(inbound)
    if (token === undefined) { throw this.refusal(`this needs the header "Authorization: Bearer TOKEN". ${ADVICE}`) }
    return this.known.get(digest(token)) ?? this.verify(token)
  }

  private async verify (token: string): Promise<Identified> {
    const problems = new Set<string>()
    for (const { caller, verifier } of token.split('.').length === 3 ? this.issuers : []) {
      try {
        const { subject, expires } = await verifier.verify(token)
        return { rights: new Rights(caller.name, `${caller.name}@${digest(JSON.stringify([caller.jwt?.issuer, subject])).slice(0, 22)}`, caller), expires }
      } catch (err) {
        // An entry whose keys cannot be had may be the one that counts, unless the token is another issuer's.
        if (codeOf(err) !== 'DENIED' && claimsIssuer(token, caller.jwt?.issuer)) { throw err }
        problems.add(messageOf(err))
      }
    }
    throw this.refusal(problems.size === 0 ? `the token is wrong. ${ADVICE}` : [...problems].slice(0, 3).join(' Or: '))
  }

  private refusal (message: string): ReachError {
    this.events.refuse('gateway token')
    return new ReachError('DENIED', message, { details: { reason: 'no token' } })
  }
}

function claimsIssuer (token: string, issuer: string | undefined): boolean {
  try {
    return decodeJwt(token).iss === issuer
  } catch {
    return false
  }
}
