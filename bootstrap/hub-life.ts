import { DhtServers } from '../node/discovery/dht-servers.ts'
import { MAX_ADDRESSES } from '../protocols/address.ts'
import { every } from '../protocols/clock.ts'
import { DAY } from '../protocols/limits.ts'
import { ENROLMENT } from '../protocols/membership/enrolment.ts'
import { enrol } from './access/enrolment.ts'
import { joinNetwork } from './certification.ts'
import { SWEEP } from './directory.ts'
import { LocalNotice } from './local-notice.ts'
import type { HubSide } from './http/serve.ts'
import type { HubParts } from './hub-parts.ts'
import type { Hub } from './interface.ts'
import type { Timer } from '../protocols/clock.ts'
import type { HubAddress, Invite } from '../protocols/membership/invite.ts'

/** A hub's start and stop: what it opens, in which order, and closes again. */
export class HubLife {
  http?: HubSide
  private readonly startedAt: number
  private timers: Timer[] = []
  private notice?: LocalNotice
  private stopped?: Promise<void>

  constructor (private readonly parts: HubParts) {
    this.startedAt = parts.platform.clock.monotonic()
  }

  get uptime (): number { return Math.round(this.parts.platform.clock.monotonic() - this.startedAt) }
  get isStopped (): boolean { return this.stopped !== undefined }
  get isReady (): boolean { return this.timers.length > 0 && !this.isStopped }

  async start (hub: Hub, invite?: Invite): Promise<void> {
    const { member, roll, service, authority, serveHttp, platform: { clock } } = this.parts
    await member.stack.libp2p.handle(ENROLMENT.protocol, async (stream, { remotePeer }) => (
      ENROLMENT.answer(stream, clock, async request => ({ credential: await enrol(request, remotePeer.toString(), this.parts) }))
    ), { maxInboundStreams: 4 })
    await this.parts.switchboard.start()
    await member.start()
    const dht = new DhtServers(member, this.parts.database, this.parts.events, { isHub: true })
    dht.start()
    await dht.ready
    const { federation } = service
    await (invite === undefined ? federation.start() : joinNetwork(invite, { authority, member, federation, roll, clock }))
    const local = (): string[] => [...new Set([...member.stack.transportManager.getAddrs().map(String), ...member.addresses])].slice(0, MAX_ADDRESSES)
    this.http = await serveHttp?.(hub, options => this.parts.invites.make(options, this.hubs(local())))
    this.timers = [every(clock, SWEEP, () => { service.sweep() }), every(clock, DAY, () => { roll.prune() }), this.parts.mailbox.start()]
    this.timers.push(every(clock, DAY, () => { service.ratings.review() }), this.parts.watchtower.start())
    if (this.parts.isOnDisk) { this.notice = new LocalNotice(this.parts, this.http?.url, () => this.hubs(local())) }
  }

  async stop (): Promise<void> {
    return (this.stopped ??= this.shutDown())
  }

  /** For an invite: this one, then those that are up, then the rest. */
  hubs (addresses: string[]): HubAddress[] {
    const others = this.parts.service.federation.reports.sort((a, b) => Number(b.connected) - Number(a.connected))
    return [{ id: this.parts.member.id, addresses }, ...others.map(({ id, addresses }) => ({ id, addresses }))]
  }

  private async shutDown (): Promise<void> {
    const { service, member, database } = this.parts
    service.close()
    this.parts.routing.stop()
    for (const timer of this.timers) { timer.cancel() }
    this.notice?.remove()
    await Promise.all([this.http?.close(), member.stop()])
    database.close()
  }
}
