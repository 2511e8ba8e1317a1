import { hash } from 'node:crypto'
import { unvouched } from '../../node/http/claims.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { lazy } from '../lazy.ts'
import type { ClaimRules, Vouched } from '../../node/http/claims.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Attestation, Proof, ProofSource } from '../../protocols/membership/attestation.ts'

export interface Issuer {
  kind: ProofSource['kind']
  /** Within this, a subject is one identity, whatever hubs call the issuer. */
  realm: string
  claims: NonNullable<ClaimRules['claims']>
  life: number
  /** Undefined for a proof of the other kind. */
  verify(proof: Proof, peer: string, hub: string): Promise<Vouched | undefined>
}

export interface Proven extends Vouched {
  digest: string
  /** Of the credential that it earns. */
  life: number
}

/** The organisation's issuers that this hub was told to believe. */
export class Issuers {
  private readonly all: Map<string, Issuer>

  constructor (given: unknown, platform: Platform) {
    this.all = given === undefined ? new Map() : lazy('./access/issuer-file.js').openIssuers(given, platform)
  }

  /** What an invite under this issuer demands. */
  attestation (issuer: string, { subject, tenant }: { subject?: string, tenant?: string }): Attestation {
    const found = this.all.get(issuer)
    if (found === undefined) {
      throw new ReachError('INVALID_CONFIG', `invite: this hub has no issuer "${issuer}". ${this.all.size === 0 ? 'Start it with --issuers.' : `It has ${[...this.all.keys()].join(', ')}.`}`)
    }
    return { issuer, kind: found.kind, ...subject === undefined ? {} : { subject }, givesTenant: tenant === undefined && found.claims.tenant !== undefined, givesName: found.claims.name !== undefined }
  }

  async verify ({ issuer, kind }: ProofSource, proof: Proof | undefined, peer: string, hub: string): Promise<Proven> {
    const found = this.all.get(issuer)
    // Another hub may have it, and the agent goes on to ask that one.
    if (found?.kind !== kind) { throw new ReachError('UNAVAILABLE', `this hub has no issuer "${issuer}". Give every hub the same --issuers.`, { details: { reason: 'no issuer' } }) }
    const vouched = proof === undefined ? undefined : await found.verify(proof, peer, hub)
    if (vouched === undefined) { throw unvouched(`this takes ${kind === 'jwt' ? 'a token' : 'a certificate'} from the issuer "${issuer}".`) }
    return { ...vouched, life: found.life, digest: hash('sha256', JSON.stringify([found.realm, vouched.subject])).slice(0, 32) }
  }
}
