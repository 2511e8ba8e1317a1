import { asBuffer } from '../bytes.ts'
import { CREDENTIAL_LIFE } from '../limits.ts'
import { ReachError } from '../reach-error.ts'
import { CERTIFICATE, CREDENTIAL, networkOf } from './credential.ts'
import { revocationMark, termsMark, upholds } from './retirement.ts'
import { REVOCATION } from './revocation.ts'
import type { Credential } from './credential.ts'
import type { Retirement } from './retirement.ts'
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
  private readonly retired = new Map<string, Retirement>()
  /** With the hubs that revoked each. */
  private readonly revoked = new Map<string, string[]>()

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
    this.checkNotVoid(credential)
    if (this.hasExpired(credential)) {
      throw denial('expired', `the credential of "${credential.name}" expired at ${new Date(this.expiry(credential)).toISOString()}. It is renewed when a hub can be reached; check the clocks too.`)
    }
  }

  checkNotRevoked ({ id, name }: Pick<Credential, 'id' | 'name'>): void {
    if (this.isRevoked(id)) { throw denial('revoked', `"${name}" (${id}) was revoked. To join again it needs a new invite and an empty data folder.`) }
  }

  checkNotVoid (credential: Credential): void {
    this.checkNotRevoked(credential)
    if (this.isVoid(credential)) {
      throw denial('revoked', `"${credential.name}" (${credential.id}) was admitted on the word of a hub that has been retired, and was not kept. To join again it needs a new invite.`)
    }
  }

  /** Whether its key was revoked, or it rests on a retired hub and the root key did not uphold it. */
  isVoid (credential: Credential): boolean {
    if (this.isRevoked(credential.id)) { return true }
    if (this.retired.size === 0) { return false }
    const retirements = [credential.issuer, ...credential.vouchers].flatMap(hub => this.retired.get(hub) ?? [])
    return retirements.some(retirement => !upholds(retirement, termsMark(credential)))
  }

  hasExpired (credential: Credential): boolean {
    return this.expiry(credential) <= this.clock.now()
  }

  /** Those whose certificate has been seen, retired or not. */
  get knownHubs (): string[] {
    return [...this.hubs]
  }

  /** Whether a certificate for `id` has been seen. */
  isHub (id: string): boolean {
    return this.hubs.has(id)
  }

  isRevoked (id: string): boolean {
    // The key may have been revoked before it was known to be a hub's.
    return this.hubs.has(id) ? this.retired.has(id) : this.revoked.has(id)
  }

  retirement (hub: string): Retirement | undefined {
    return this.retired.get(hub)
  }

  /** Honours the root key's word on a hub from now on. */
  retire (hub: string, retirement: Retirement): void {
    this.hubs.add(hub)
    this.retired.set(hub, retirement)
    for (const [id, signers] of this.revoked) {
      const standing = signers.filter(signer => this.mayRevoke(signer, id))
      if (standing.length === 0) { this.revoked.delete(id) } else { this.revoked.set(id, standing) }
    }
  }

  /** No hub revokes another, and a retired one only whom the root key says. */
  mayRevoke (hub: string, id: string): boolean {
    const retirement = this.retired.get(hub)
    return !this.hubs.has(id) && (retirement === undefined || upholds(retirement, revocationMark(id)))
  }

  /** Checks a revocation and honours it from now on. Undefined if it was known, or does not hold. */
  revoke (signed: Uint8Array): Revocation | undefined {
    const { content, signer } = REVOCATION.open(signed)
    this.checkHub(signer, content.certificate)
    const signers = this.revoked.get(content.id) ?? []
    if (signers.includes(signer) || !this.mayRevoke(signer, content.id)) { return undefined }
    this.revoked.set(content.id, [...signers, signer])
    return { ...content, signer, signed: asBuffer(signed) }
  }

  /** Throws unless the root key certified `id` as a hub. */
  checkHub (id: string, certificate: Uint8Array): void {
    if (this.hubs.has(id)) { return }
    const { content, signer } = CERTIFICATE.open(certificate)
    if (content.hub !== id || networkOf(signer) !== this.network) { throw new Error(`${id} is not a hub of this network`) }
    this.hubs.add(id)
  }

  /** A retired hub cannot give a member longer than one that it signed last. */
  private expiry ({ issuer, expires }: Credential): number {
    return Math.min(expires, (this.retired.get(issuer)?.at ?? Infinity) + CREDENTIAL_LIFE)
  }
}
