import { listOf } from '../../protocols/policy.ts'
import { NamePatterns } from './patterns.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { PolicyRule } from '../../protocols/policy.ts'

/** What the policy knows of a member, all of it from a credential. */
export type Who = Pick<Credential, 'id' | 'name' | 'named' | 'tenant' | 'roles'>

/** The members that a rule or a quota is about. */
export class Subject {
  private readonly tenants: NamePatterns
  private readonly names: NamePatterns
  private readonly roles?: Set<string>

  /** `tenants` is the pattern to use if it names none. */
  constructor ({ caller = '*', role, callerTenant }: Pick<PolicyRule, 'caller' | 'role' | 'callerTenant'>, tenants: string) {
    this.tenants = new NamePatterns(listOf(callerTenant ?? tenants))
    this.names = new NamePatterns(listOf(caller))
    this.roles = role === undefined ? undefined : new Set(listOf(role))
  }

  includes ({ name, tenant, roles }: Who): boolean {
    return this.names.covers(name) && this.tenants.covers(tenant) && (this.roles === undefined || roles.some(role => this.roles?.has(role)))
  }

  /** Whether a member that it includes is there by a hub's word, and not by a name that it chose. */
  vouchesFor ({ named }: Who): boolean {
    return named || this.names.isAny
  }

  covers (other: Subject): boolean {
    const { roles } = this
    return other.names.all.every(name => this.names.covers(name)) &&
      other.tenants.all.every(tenant => this.tenants.covers(tenant)) &&
      (roles === undefined || (other.roles !== undefined && [...other.roles].every(role => roles.has(role))))
  }
}
