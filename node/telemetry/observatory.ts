import { z } from 'zod'
import { httpAccess } from '../http/settings.ts'
import { lazy } from '../lazy.ts'
import { settings } from '../options.ts'
import { exposition, gauge } from './exposition.ts'
import { countHappenings } from './happenings.ts'
import { logEvents, loggerSetting } from './log.ts'
import { callMetrics, memberMetrics } from './metrics.ts'
import type { Metric } from './exposition.ts'
import type { Observable, TelemetryOptions } from './interface.ts'
import type { Telemetry } from './telemetry.ts'
import type { Events } from '../../protocols/events.ts'
import type { HubLink } from '../discovery/hub-link.ts'
import type { HttpSide } from '../http/listen.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'
import type { Provider } from '../providing/provider.ts'
import type { Router } from '../routing/router.ts'

export const telemetryShape = {
  logger: loggerSetting,
  http: settings({ port: z.int().min(0).max(65535), host: z.string().min(1).optional(), token: z.string().regex(/^\S+$/, 'must be text with no spaces').optional(), ...httpAccess }).optional()
}

export interface ObservatoryParts {
  name: string
  platform: Platform
  events: Events
  member: Member
  hubLink: HubLink
  telemetry: Telemetry
  provider: Provider
  router: Router
}

/** What an agent or a relay shows to the tools around it: its log, its metrics and its health. */
export class Observatory implements Observable {
  /** A relay puts its own in their place. */
  ownMetrics: () => Metric[]
  isServing = false
  private side?: HttpSide

  constructor (private readonly parts: ObservatoryParts, private readonly options: TelemetryOptions) {
    const { name, events, platform, telemetry } = parts
    const happenings = countHappenings(events)
    this.ownMetrics = () => [...callMetrics(telemetry, parts), ...happenings()]
    logEvents(events, options.logger, platform.clock, { agent: name })
  }

  get url (): string {
    return this.side?.url ?? ''
  }

  get isReady (): boolean {
    return this.isServing && !this.parts.hubLink.isRevoked
  }

  /** Before the agent joins, so that a port that is taken spends no invite. */
  async open (): Promise<void> {
    const { parts: { events, platform }, options: { http } } = this
    if (http !== undefined) { this.side = await lazy('./http/health-side.js').serveHealth(this, http, events, platform) }
  }

  async metrics (): Promise<string> {
    const { member, events, hubLink } = this.parts
    return exposition([...this.ownMetrics(), gauge('reach_hub_joined', '1 while it is joined to a hub.', Number(hubLink.hub !== undefined)), ...memberMetrics(member, events)])
  }

  async close (): Promise<void> {
    await this.side?.close()
  }
}
