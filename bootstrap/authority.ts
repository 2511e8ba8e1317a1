import { DOCUMENT } from '../protocols/document.ts'
import { CREDENTIAL_LIFE } from '../protocols/limits.ts'
import { CERTIFICATE, CREDENTIAL, MAX_VOUCHERS, networkOf, renewalTime } from '../protocols/membership/credential.ts'
import { REVOCATION } from '../protocols/membership/revocation.ts'
import { Trust } from '../protocols/membership/trust.ts'
import { DEFAULT_TENANT } from '../protocols/names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { SEED_BYTES, SigningKey } from '../protocols/signing.ts'
import { ROOT_SETTING, RootKey } from './root-key.ts'
import type { Database } from '../node/database.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Credential, CredentialContent } from '../protocols/membership/credential.ts'
import type { Invite } from '../protocols/membership/invite.ts'

export const RETIRED = 'this hub was retired, and no member will use it. To add it again it needs a new invite and an empty data folder.'

export type Membership = Omit<CredentialContent, 'issued' | 'expires' | 'certificate'> & { life?: number }

/** A hub's key, and what it signs with it. A first start with no invite makes the network's root key too. */
export class Authority {
  readonly key: SigningKey
  readonly trust: Trust
  readonly isNewNetwork: boolean
  readonly root: RootKey
  private readonly clock: Clock
  private stored?: Buffer
  private own?: Credential

  constructor (private readonly database: Database, { clock, random }: Platform, invite?: Invite) {
    const seed = (name: string): SigningKey => new SigningKey(database.settingOr(name, () => random.bytes(SEED_BYTES)))
    this.clock = clock
    this.key = seed('seed')
    this.stored = database.setting('certificate')
    this.isNewNetwork = this.stored === undefined && invite === undefined
    if (this.isNewNetwork) {
      const root = seed(ROOT_SETTING)
      this.stored = database.settingOr('certificate', () => CERTIFICATE.sign({ hub: this.key.id }, root))
    }
    this.trust = new Trust(this.stored === undefined ? invite?.network ?? '' : networkOf(CERTIFICATE.open(this.stored).signer), clock)
    this.root = new RootKey(database, this.trust.network)
    if (this.stored !== undefined) { this.trust.checkHub(this.key.id, this.stored) }
    if (invite !== undefined && invite.network !== this.trust.network) {
      throw new ReachError('INVALID_CONFIG', 'this hub\'s data folder belongs to another network than the invite. Choose another dataDir, or start it with no invite.')
    }
  }

  get isCertified (): boolean {
    return this.stored !== undefined
  }

  /** The hub's own. */
  get credential (): Credential {
    if (this.own === undefined || this.clock.now() >= renewalTime(this.own)) {
      this.own = this.issue({ id: this.key.id, kind: 'hub', name: 'hub', named: true, tenant: DEFAULT_TENANT, roles: [], provide: false, invite: '', vouchers: [] })
    }
    return this.own
  }

  private get certificate (): Buffer {
    if (this.stored === undefined) { throw new ReachError('UNAVAILABLE', 'this hub is still joining its network.') }
    return this.stored
  }

  checkInService (): void {
    if (this.trust.isRevoked(this.key.id)) { throw new ReachError('UNAVAILABLE', RETIRED) }
  }

  /** The root key's word that `hub` is one. */
  certify (hub: string): Buffer {
    const certificate = CERTIFICATE.sign({ hub }, this.root.signer())
    this.trust.checkHub(hub, certificate)
    return certificate
  }

  /** Takes the certificate that a hub's invite was traded for. */
  accept (certificate: Buffer): void {
    this.trust.checkHub(this.key.id, certificate)
    this.stored = this.database.settingOr('certificate', () => certificate)
  }

  issue ({ id, kind, name, named, tenant, roles, provide, invite, vouchers: given, attested, life = CREDENTIAL_LIFE }: Membership): Credential {
    const issued = this.clock.now()
    const vouchers = [...new Set(given)].filter(hub => hub !== this.key.id)
    if (vouchers.length > MAX_VOUCHERS) { throw new ReachError('DENIED', 'the credential names more hubs than a network can have. Join again with a new invite.') }
    const content = { id, kind, name, named, tenant, roles, provide, invite, vouchers, ...attested && { attested }, issued, expires: issued + life, certificate: this.certificate }
    return { ...content, issuer: this.key.id, signed: CREDENTIAL.sign(content, this.key) }
  }

  document (name: string, counter: number, body: unknown): Buffer {
    return DOCUMENT.sign({ name, counter, body, certificate: this.certificate }, this.key)
  }

  revocation (id: string, invite: string): Buffer {
    return REVOCATION.sign({ id, invite, at: this.clock.now(), certificate: this.certificate }, this.key)
  }
}
