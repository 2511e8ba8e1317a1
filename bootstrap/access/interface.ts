import type { ClaimRules } from '../../node/http/claims.ts'
import type { JwtOptions } from '../../node/http/jwt-settings.ts'
import type { AuditKind, AuditLine } from '../../protocols/audit.ts'
import type { Attestation } from '../../protocols/membership/attestation.ts'
import type { AgentRef } from '../telemetry/interface.ts'

/** A certificate's claims are `subject.CN`, `subject.O` and the like, `san.dns`, `san.uri` and `san.email`. The name is `subject.CN` by default. */
export interface X509Options extends ClaimRules {
  /** The path of the CA's certificates, in PEM. */
  ca: string
}

/** It has either `jwt` or `x509`. */
export interface IssuerOptions {
  jwt?: JwtOptions
  x509?: X509Options
  /** How long its members' credentials last, in milliseconds. Each is renewed at half time, with fresh proof. Default: 1 day. */
  life?: number
}

/** `read` sees all but the tokens. `invite` makes invites for agents. `admin` may do everything. */
export type Scope = 'read' | 'invite' | 'admin'

export interface TokenOptions {
  /** What the audit log calls whoever uses it. No two tokens in force share one. */
  name: string
  /** Default: read. */
  scopes?: Scope[]
  /** In milliseconds. Default: never. */
  ttl?: number | 'never'
}

export interface TokenReport {
  name: string
  scopes: Scope[]
  /** Who made it. */
  by: string
  created: string
  expires: string | null
}

/** The tokens of this hub's HTTP side. Other hubs do not take them. */
export interface HubTokens {
  /** Only a hash of `token` is kept, so it cannot be shown again. */
  create(options: TokenOptions): TokenReport & { token: string }
  /** Those in force. */
  list(): TokenReport[]
  /** It is refused from the next request on. The hub's own, named `owner`, is replaced by a new one. */
  revoke(name: string): TokenReport
}

/** `closed`: a member that it admitted was revoked, or the hub that made it. */
export type InviteState = 'open' | 'spent' | 'expired' | 'revoked' | 'closed'

/** What an invite allows. No hub keeps its text. */
export interface InviteReport {
  id: string
  kind: 'agent' | 'hub' | 'relay'
  /** The name that it admits, where `*` stands for any text. */
  name: string
  tenant: string
  roles: string[]
  provide: boolean
  /** On an issuer's invite: whose proof it demands, and whether that gives the tenant and the name. */
  attestation?: Attestation
  /** Null is any number. */
  uses: number | null
  /** How many keys it has admitted. */
  used: number
  state: InviteState
  created: string
  expires: string | null
  /** The hub that made it, and who asked for it there. */
  hub: string
  by: string
}

export interface InviteQuery {
  tenant?: string
  state?: InviteState
}

export interface AuditQuery {
  /** A member's name or peer id, or a token's name. Here and in `capability`, `*` stands for any text. */
  caller?: string
  capability?: string
  /** `ok`, `failed`, or an error's code. */
  outcome?: string
  kind?: AuditKind
  /** The caller's, or that of the member or the invite. */
  tenant?: string
  /** Only the lines of this agent, by name or peer id. */
  agent?: string
  /** A date, milliseconds since 1970, or ISO 8601. */
  since?: Date | number | string
  until?: Date | number | string
  /** Default: 100. At most 10,000. */
  limit?: number
}

export interface AuditEntry extends AuditLine {
  /** The agent or hub that wrote it. */
  source: AgentRef
}

export interface AuditReport {
  /** The newest that match, oldest first. */
  entries: AuditEntry[]
  /** Whether older ones match too. */
  more: boolean
  /** Those that were asked and did not answer. */
  silent: AgentRef[]
}
