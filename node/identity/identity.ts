import { z } from 'zod'
import { MAX_ADDRESSES } from '../../protocols/address.ts'
import { asBuffer } from '../../protocols/bytes.ts'
import { MAX_HUBS, listedHubs } from '../../protocols/hubs.ts'
import { renewalTime } from '../../protocols/membership/credential.ts'
import { hubAddress } from '../../protocols/membership/invite.ts'
import { REVOCATION_LIFE } from '../../protocols/membership/revocation.ts'
import { Trust } from '../../protocols/membership/trust.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { relayList } from '../../protocols/relay.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { blob } from '../database.ts'
import { DOCUMENTS_TABLE, Documents } from '../member/documents.ts'
import { SESSION_TABLES } from '../sessions/log.ts'
import type { ProofFiles } from './proof-files.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { ProofSource } from '../../protocols/membership/attestation.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { EnrolmentRequest } from '../../protocols/membership/enrolment.ts'
import type { HubAddress, Invite } from '../../protocols/membership/invite.ts'
import type { Revocation } from '../../protocols/membership/revocation.ts'
import type { Database, Format } from '../database.ts'
import type { Platform } from '../platform/platform.ts'

export const AGENT_FORMAT: Format = {
  owner: 'agent',
  id: 0x52656141,
  migrations: ['CREATE TABLE revocations (id TEXT NOT NULL, signer TEXT NOT NULL, at REAL NOT NULL, signed BLOB NOT NULL, PRIMARY KEY (id, signer)) STRICT', DOCUMENTS_TABLE, SESSION_TABLES]
}

const revocationRow = z.object({ id: z.string(), signer: z.string(), signed: blob })

/** The network that a folder belongs to, once its agent has enrolled. */
export function storedNetwork (database: Database): string | undefined {
  return database.setting('network')?.toString()
}

/** Who an agent is, across restarts: its key, its credential, its hubs, and the revocations that it has heard of. */
export class Identity {
  readonly key: SigningKey
  readonly trust: Trust
  readonly documents: Documents
  /** The relays that are not hubs. They are stored, since they matter most while no hub can say where they are. */
  relays: HubAddress[]
  /** Called when a credential is first stored. */
  onEnrolled?: () => void
  /** The hubs that invites, and hubs on this host, have named. */
  private named: HubAddress[]
  private merged?: HubAddress[]
  private current?: Credential
  /** Whether a hub has answered since this start. The organisation's word may have changed while the agent was down. */
  private isFresh = false
  private readonly clock: Clock

  /** `invite` is redeemed unless the stored credential came from it. */
  constructor (readonly database: Database, platform: Platform, readonly name: string, network: string, private readonly proofs: ProofFiles, private invite?: Invite) {
    this.clock = platform.clock
    // Stored before it is used, so that a retry after a crash spends no second use of the invite.
    this.key = new SigningKey(database.settingOr('seed', () => platform.random.bytes(SEED_BYTES)))
    this.trust = new Trust(network, platform.clock)
    this.documents = new Documents(database, this.trust, platform.clock)
    this.relays = relayList.parse(JSON.parse(database.setting('relays')?.toString() ?? '[]'))
    this.documents.onChange(() => { this.merged = undefined })
    this.named = z.array(hubAddress).parse(JSON.parse(database.setting('hubs')?.toString() ?? '[]'))
    const stored = database.setting('credential')
    this.current = stored === undefined ? undefined : this.trust.openCredential(stored)
    this.learnHubs(invite?.hubs ?? [])
    if (invite?.id === this.current?.invite) { this.invite = undefined }
    const source = this.invite === undefined ? this.current?.attested : this.invite.attestation
    // A file that is missing or wrong shows now, and not when a hub is first reached.
    if (source !== undefined) { proofs.read(source, this.key.id, '') }
    database.run('DELETE FROM revocations WHERE at < ?', this.clock.now() - REVOCATION_LIFE)
    for (const { signed } of database.all(revocationRow, 'SELECT * FROM revocations')) { this.trust.revoke(signed) }
  }

  /** Adds to a failed start what its operator may not know: why no other hub was tried, or where a revoked agent's folder is. */
  explain (failure: unknown): unknown {
    if (!(failure instanceof ReachError)) { return failure }
    if (failure.code === 'UNREACHABLE' && this.redeemer !== undefined) {
      return new ReachError(failure.code, `${failure.message} An invite with limited uses is redeemed only by the hub that made it.`, failure)
    }
    if (failure.details.reason !== 'revoked' || this.database.path === false) { return failure }
    return new ReachError(failure.code, `${failure.message} Its folder is ${this.database.path}.`, failure)
  }

  /** Those that the network lists, and those that were only named to this agent, but for any that were retired. */
  get hubs (): HubAddress[] {
    if (this.merged !== undefined) { return this.merged }
    const all = [...listedHubs(this.documents.all), ...this.named]
    const ids = new Set(all.map(({ id }) => id).filter(id => !this.trust.isRevoked(id)))
    return (this.merged = [...ids].map(id => ({ id, addresses: [...new Set(all.flatMap(hub => hub.id === id ? hub.addresses : []))].slice(0, MAX_ADDRESSES) })))
  }

  /** The only hub that redeems the invite at hand, if its uses are limited. */
  get redeemer (): string | undefined {
    return this.invite?.uses === null ? undefined : this.invite?.issuer
  }

  get isEnrolled (): boolean {
    return this.current !== undefined
  }

  /** Until it has, it may lack the network's policy, and so must not start without a hub. */
  get hasJoined (): boolean {
    return this.database.setting('joined') !== undefined
  }

  joined (): void {
    this.database.settingOr('joined', () => Buffer.of(1))
  }

  get credential (): Credential {
    if (this.current === undefined) { throw new ReachError('UNAVAILABLE', `"${this.name}" has not joined the network yet.`) }
    return this.current
  }

  /** What to ask a hub for, if the credential is missing, outdated, half spent or a retired hub's. */
  needFrom (hub: string): EnrolmentRequest | undefined {
    const proof = (source?: ProofSource): Pick<EnrolmentRequest, 'proof'> => source === undefined ? {} : { proof: this.proofs.read(source, this.key.id, hub) }
    if (this.invite !== undefined && hub === (this.redeemer ?? hub)) { return { invite: this.invite.text, name: this.name, ...proof(this.invite.attestation) } }
    const { attested, signed, issuer } = this.credential
    const isDue = this.clock.now() >= renewalTime(this.credential) || this.trust.isRevoked(issuer) || (attested !== undefined && !this.isFresh)
    return isDue ? { renew: signed, ...proof(attested) } : undefined
  }

  /** Whether the agent stays with its hub after this failure to renew: an issuer's outage must not cut it off from revocations while its credential is good. */
  outlasts (failure: unknown): boolean {
    if (!(failure instanceof ReachError) || this.invite !== undefined || this.credential.attested === undefined || this.trust.hasExpired(this.credential)) { return false }
    const { code, details: { reason } } = failure
    return code === 'DENIED' ? this.isFresh && reason !== 'revoked' : ['UNAVAILABLE', 'INVALID_CONFIG'].includes(code) && reason !== 'no issuer'
  }

  accept (signed: Buffer): void {
    const credential = this.trust.admit(signed, this.key.id)
    if (credential.tenant !== (this.current ?? credential).tenant) {
      throw new ReachError('INVALID_CONFIG', `the data folder ${this.database.path} belongs to the tenant "${this.current?.tenant}". Give "${this.name}" of "${credential.tenant}" a dataDir of its own.`)
    }
    this.database.durably(() => {
      this.database.set('network', Buffer.from(this.trust.network))
      this.database.set('credential', signed)
    })
    this.current = credential
    this.invite = undefined
    this.isFresh = true
    this.onEnrolled?.()
  }

  learnHubs (hubs: HubAddress[]): void {
    if (hubs.length === 0) { return }
    this.named = [...hubs, ...this.named.filter(({ id }) => !hubs.some(hub => hub.id === id))].slice(0, MAX_HUBS)
    this.merged = undefined
    this.database.set('hubs', Buffer.from(JSON.stringify(this.named)))
  }

  learnRelays (relays: HubAddress[]): void {
    if (JSON.stringify(relays) === JSON.stringify(this.relays)) { return }
    this.relays = relays
    this.database.set('relays', Buffer.from(JSON.stringify(relays)))
  }

  remember ({ id, signer, at, signed }: Revocation): void {
    this.database.run('INSERT OR IGNORE INTO revocations VALUES (?, ?, ?, ?)', id, signer, at, signed)
  }

  /** The revocations that this agent honours, and a hub's list lacks. */
  revocationsBeyond (listed: Uint8Array[]): Buffer[] {
    const known = new Set(listed.map(signed => asBuffer(signed).toString('latin1')))
    return this.database.all(revocationRow, 'SELECT id, signer, signed FROM revocations WHERE at > ?', this.clock.now() - REVOCATION_LIFE)
      .filter(({ id, signer, signed }) => !known.has(signed.toString('latin1')) && this.trust.mayRevoke(signer, id)).map(({ signed }) => signed)
  }

  close (): void {
    this.database.close()
  }
}
