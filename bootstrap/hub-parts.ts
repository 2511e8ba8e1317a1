import type { Actor } from './access/actor.ts'
import type { HubAudit } from './access/audit.ts'
import type { Issuers } from './access/issuers.ts'
import type { Tokens } from './access/tokens.ts'
import type { Watchtower } from './alerts/watchtower.ts'
import type { Authority } from './authority.ts'
import type { Canvass } from './canvass.ts'
import type { DirectoryService } from './directory-service.ts'
import type { HubSide } from './http/serve.ts'
import type { Hub, InviteOptions } from './interface.ts'
import type { Invites } from './invites.ts'
import type { MailboxService } from './mailbox-service.ts'
import type { PolicyDesk } from './policy/policy-desk.ts'
import type { Press } from './press.ts'
import type { Switchboard } from './relay/switchboard.ts'
import type { Retirements } from './retirements.ts'
import type { Roll } from './roll.ts'
import type { RoutingDesk } from './routing-desk.ts'
import type { Traces } from './telemetry/traces.ts'
import type { Database } from '../node/database.ts'
import type { Member } from '../node/member/member.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Events } from '../protocols/events.ts'

export interface HubParts {
  platform: Platform
  events: Events
  database: Database
  authority: Authority
  actor: Actor
  audit: HubAudit
  tokens: Tokens
  issuers: Issuers
  invites: Invites
  roll: Roll
  member: Member
  service: DirectoryService
  mailbox: MailboxService
  switchboard: Switchboard
  press: Press
  canvass: Canvass
  traces: Traces
  retirements: Retirements
  routing: RoutingDesk
  policy: PolicyDesk
  watchtower: Watchtower
  /** Whether to leave a notice under `REACH_HOME`. */
  isOnDisk: boolean
  /** Commands beside the hub trust this certificate, whatever name it is for. */
  httpCert?: string
  serveHttp?(hub: Hub, inviteBeside: (options: InviteOptions) => string): Promise<HubSide>
}
