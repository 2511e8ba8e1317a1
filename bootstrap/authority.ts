import { DOCUMENT } from '../protocols/document.ts'
import { CREDENTIAL_LIFE } from '../protocols/limits.ts'
import { CERTIFICATE, CREDENTIAL, networkOf, renewalTime } from '../protocols/membership/credential.ts'
import { REVOCATION } from '../protocols/membership/revocation.ts'
import { Trust } from '../protocols/membership/trust.ts'
import { DEFAULT_TENANT } from '../protocols/names.ts'
import { SEED_BYTES, SigningKey } from '../protocols/signing.ts'
import type { Database } from '../node/database.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Credential, CredentialContent } from '../protocols/membership/credential.ts'

export type Membership = Omit<CredentialContent, 'issued' | 'expires' | 'certificate'>

/** A hub's key, and what it signs with it. On the first start it makes the network's root key too. */
export class Authority {
  readonly key: SigningKey
  readonly trust: Trust
  readonly isNewNetwork: boolean
  private readonly certificate: Buffer
  private readonly clock: Clock
  private own?: Credential

  constructor (database: Database, { clock, random }: Platform) {
    const seed = (name: string): SigningKey => new SigningKey(database.settingOr(name, () => random.bytes(SEED_BYTES)))
    this.clock = clock
    this.key = seed('seed')
    this.isNewNetwork = database.setting('certificate') === undefined
    const root = this.isNewNetwork ? seed('root') : this.key
    this.certificate = database.settingOr('certificate', () => CERTIFICATE.sign({ hub: this.key.id }, root))
    this.trust = new Trust(networkOf(CERTIFICATE.open(this.certificate).signer), clock)
    this.trust.checkHub(this.key.id, this.certificate)
  }

  /** The hub's own. */
  get credential (): Credential {
    if (this.own === undefined || this.clock.now() >= renewalTime(this.own)) {
      this.own = this.issue({ id: this.key.id, kind: 'hub', name: 'hub', named: true, tenant: DEFAULT_TENANT, roles: [], provide: false, invite: '' })
    }
    return this.own
  }

  issue ({ id, kind, name, named, tenant, roles, provide, invite }: Membership): Credential {
    const issued = this.clock.now()
    const content = { id, kind, name, named, tenant, roles, provide, invite, issued, expires: issued + CREDENTIAL_LIFE, certificate: this.certificate }
    return { ...content, issuer: this.key.id, signed: CREDENTIAL.sign(content, this.key) }
  }

  document (name: string, counter: number, body: unknown): Buffer {
    return DOCUMENT.sign({ name, counter, body, certificate: this.certificate }, this.key)
  }

  revocation (id: string, invite: string): Buffer {
    return REVOCATION.sign({ id, invite, at: this.clock.now(), certificate: this.certificate }, this.key)
  }
}
