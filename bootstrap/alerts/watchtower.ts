import { z } from 'zod'
import { MISSED, REPEAT, SHARE_ALERTS, TROUBLES, alert, concern } from '../../protocols/alerts.ts'
import { every } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { Board } from './board.ts'
import { missedProbes, reported } from './concerns.ts'
import { Expiries } from './expiries.ts'
import { Misses } from './misses.ts'
import { Prober } from './prober.ts'
import { Webhook } from './webhook.ts'
import type { Database } from '../../node/database.ts'
import type { Member } from '../../node/member/member.ts'
import type { Alert } from '../../protocols/alerts.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { DirectoryService } from '../directory-service.ts'
import type { Entry } from '../directory.ts'

const TICK = 2 * SECOND
/** Outlasts a restart of whoever reported it, so that the alert is not cleared and raised again. */
const HELD = 2.5 * REPEAT
/** An agent that has joined again says within this time what still troubles it. */
const RETELLING = 5 * SECOND

const stored = z.object({ version: z.literal(1), alerts: z.array(alert), unsent: z.array(alert) })

export interface WatchtowerParts {
  clock: Clock
  events: Events
  database: Database
  member: Member
  service: DirectoryService
  network: string
  webhook?: string
}

/** A hub's alerts: it gathers them from its probes, its members and the other hubs, and passes each change on. */
export class Watchtower {
  readonly prober: Prober
  private readonly board: Board
  private readonly misses: Misses
  private readonly expiries: Expiries
  /** The entries that have changed since the last tick, which is then spared a walk over every member. */
  private readonly touched: Set<Entry>
  private readonly webhook?: Webhook
  private readonly othersWebhooks = new Map<string, string | undefined>()
  private readonly shared = new Map<string, { text: string, at: number }>()
  private isUnsaved = false

  constructor (private readonly parts: WatchtowerParts) {
    const { clock, events, database, member: { services, stopped }, member, service, network, webhook } = parts
    const { directory } = service
    const { alerts, unsent } = stored.parse(JSON.parse(database.setting('alerts')?.toString() ?? '{"version":1,"alerts":[],"unsent":[]}'))
    const board = this.board = new Board(clock, events, alerts)
    board.hold('before the restart', alerts.filter(({ cleared }) => cleared === undefined).map(standing => concern.parse(standing)), HELD, false)
    this.prober = new Prober(member, directory, clock, id => service.isJoined(id))
    this.misses = new Misses(directory.catalog, clock, events)
    this.expiries = new Expiries(directory)
    this.touched = new Set(directory.entries.values())
    service.follow(entry => { this.touched.add(entry) })
    this.webhook = webhook === undefined ? undefined : new Webhook(webhook, unsent, { clock, events, network, stopped, sent: () => { this.isUnsaved = true } })

    const providerOf = (id: string, capability: string): Credential | undefined => {
      const card = directory.entries.get(id)?.card
      return card?.capabilities.has(capability) === true ? card.credential : undefined
    }
    services.provide(TROUBLES, (troubles, from) => { board.hold(from.id, reported(troubles, from, providerOf), HELD) })
    services.provide(MISSED, (interest, from) => { this.misses.add(interest, from) })
    services.provideToHubs(SHARE_ALERTS, ({ concerns, webhook }, from) => {
      this.othersWebhooks.set(from.id, webhook)
      board.hold(from.id, concerns, HELD, false)
    })
    events.on('member', ({ id, state }) => {
      this.prober.changed(id)
      if (state === 'online' || state === 'revoked') { board.doubt(id, RETELLING) }
    })
    events.on('hub', ({ id }) => { this.shared.delete(id) })
  }

  get alerts (): Alert[] {
    return structuredClone(this.board.alerts)
  }

  start (): Timer {
    const ticks = every(this.parts.clock, TICK, () => { this.tick() })
    return {
      cancel: () => {
        ticks.cancel()
        this.save()
      }
    }
  }

  private tick (): void {
    const { clock, events, member, service: { federation } } = this.parts
    const touched = [...this.touched]
    this.touched.clear()
    this.prober.tick(TICK, touched)
    const missed = this.prober.failing.map(({ credential, reason }) => missedProbes(credential, reason))
    this.board.hold(member.id, [...missed, ...this.misses.review(), ...this.expiries.review(clock.now(), touched)], HELD)
    const changed = this.board.settle()
    for (const alert of changed) { events.emit('alert', alert) }
    // Of the hubs that share a webhook, the one with the lowest id posts.
    const isSpeaker = !federation.linked.some(hub => hub < member.id && this.othersWebhooks.get(hub) === this.webhook?.digest)
    this.webhook?.post(isSpeaker ? changed : [])
    this.isUnsaved ||= changed.length > 0
    this.save()
    this.share(federation.linked)
  }

  private share (hubs: string[]): void {
    if (hubs.length === 0) { return }
    const { clock, member } = this.parts
    const concerns = this.board.own
    const text = concerns.map(({ id }) => id).join()
    for (const hub of hubs) {
      const last = this.shared.get(hub)
      if (last?.text === text && clock.monotonic() - last.at < REPEAT) { continue }
      this.shared.set(hub, { text, at: clock.monotonic() })
      member.services.request(hub, SHARE_ALERTS, { concerns, webhook: this.webhook?.digest }).catch(() => this.shared.delete(hub))
    }
  }

  private save (): void {
    const { database, events } = this.parts
    if (!this.isUnsaved) { return }
    this.isUnsaved = false
    try {
      database.set('alerts', Buffer.from(JSON.stringify({ version: 1, alerts: this.board.alerts, unsent: this.webhook?.waiting ?? [] } satisfies z.input<typeof stored>)))
    } catch (err) {
      events.emit('warning', { code: 'UNAVAILABLE', message: `the hub cannot write its alerts, so a restart would raise them again: ${messageOf(err)}` })
    }
  }
}
