import { asBuffer } from '../bytes.ts'
import { ReachError } from '../reach-error.ts'
import { CERTIFICATE, CREDENTIAL, networkOf } from './credential.ts'
import { REVOCATION } from './revocation.ts'
import type { Credential } from './credential.ts'
import type { Revocation } from './revocation.ts'
import type { Clock } from '../clock.ts'

export type DenialReason = 'stranger' | 'revoked' | 'expired'

export function denial (reason: DenialReason, message: string, cause?: unknown): ReachError {
  return new ReachError('DENIED', message, { details: { reason }, cause })
}

/** Checks the chain from the network's root key to a member, with no hub. */
export class Trust {
  /** Only the root key can add to this. */
  private readonly hubs = new Set<string>()
  private readonly revoked = new Set<string>()

  constructor (readonly network: string, private readonly clock: Clock) {}

  /** Who a credential names. It may have expired or been revoked: see `checkStanding`. */
  openCredential (signed: Uint8Array): Credential {
    try {
      const { content, signer } = CREDENTIAL.open(signed)
      this.checkHub(signer, content.certificate)
      if (content.kind === 'hub' && content.id !== signer) { throw new Error('only the root key makes hubs') }
      return { ...content, signed: asBuffer(signed), issuer: signer }
    } catch (err) {
      if (err instanceof ReachError) { throw err }
      throw denial('stranger', 'the credential was not issued by this network. Join with one of its invites.', err)
    }
  }

  /** The credential of the peer at the other end of a connection, if it is that peer's and in good standing. */
  admit (signed: Uint8Array, peer: string): Credential {
    const credential = this.openCredential(signed)
    if (credential.id !== peer) { throw denial('stranger', `${peer} showed the credential of "${credential.name}", which belongs to another key.`) }
    this.checkStanding(credential)
    return credential
  }

  checkStanding (credential: Credential): void {
    this.checkNotRevoked(credential)
    if (this.hasExpired(credential)) {
      throw denial('expired', `the credential of "${credential.name}" expired at ${new Date(credential.expires).toISOString()}. It is renewed when a hub can be reached; check the clocks too.`)
    }
  }

  checkNotRevoked ({ id, name }: Pick<Credential, 'id' | 'name'>): void {
    if (this.revoked.has(id)) { throw denial('revoked', `"${name}" (${id}) was revoked. To join again it needs a new invite and an empty data folder.`) }
  }

  hasExpired (credential: Credential): boolean {
    return credential.expires <= this.clock.now()
  }

  /** Whether a certificate for `id` has been seen. */
  isHub (id: string): boolean {
    return this.hubs.has(id)
  }

  isRevoked (id: string): boolean {
    return this.revoked.has(id)
  }

  /** Checks a revocation and honours it from now on. Undefined if it was known. */
  revoke (signed: Uint8Array): Revocation | undefined {
    const { content, signer } = REVOCATION.open(signed)
    this.checkHub(signer, content.certificate)
    if (this.revoked.has(content.id)) { return undefined }
    this.revoked.add(content.id)
    return { ...content, signed: asBuffer(signed) }
  }

  /** Throws unless the root key certified `id` as a hub. */
  checkHub (id: string, certificate: Uint8Array): void {
    if (this.hubs.has(id)) { return }
    const { content, signer } = CERTIFICATE.open(certificate)
    if (content.hub !== id || networkOf(signer) !== this.network) { throw new Error(`${id} is not a hub of this network`) }
    this.hubs.add(id)
  }
}
