import { SMALL_NETWORK } from '../../protocols/hubs.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import type { DhtServers } from './dht-servers.ts'
import type { CapabilityDht } from './dht.ts'
import type { HubLink } from './hub-link.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { DhtServer } from '../../protocols/hubs.ts'
import type { Platform } from '../platform/platform.ts'

const SPREAD_FOR_EACH_MEMBER = 10
/** Past this size a restarted hub takes a while to admit everyone, which must not set off the placing of every record. */
const LARGE_NETWORK = 500
const AFTER_A_CHANGE = SECOND
/** With no hub to say that a server has restarted, records are placed again this often. */
const REFRESH = 5 * MINUTE

export interface AdvertiserParts {
  platform: Platform
  hubLink: HubLink
  dht: CapabilityDht
  servers: DhtServers
  provided(): Interest[]
}

/** How long after finding the hubs gone an agent places its records. `place` is from 0 for the first agent to 1 for the last. */
export function placingDelay (members: number, place: number): number {
  return (Math.max(0, members - LARGE_NETWORK) + place * members) * SPREAD_FOR_EACH_MEMBER
}

/** Decides when this agent's capabilities go into the DHT: in a small network always, and otherwise once the hubs are gone. */
export class Advertiser {
  /** For each capability: when it was last placed, and the servers of that time. */
  private readonly placed = new Map<string, { at: number, servers: DhtServer[] }>()
  private timer?: Timer
  private stopped = false

  constructor (private readonly parts: AdvertiserParts) {}

  /** Call it when the capabilities, the servers or the hub link may have changed. */
  review (): void {
    const { hubLink: { aloneSince, members }, platform: { clock, random } } = this.parts
    if (this.timer !== undefined || this.stopped || this.due().length === 0) { return }
    this.timer = clock.after(aloneSince === undefined ? AFTER_A_CHANGE : placingDelay(members, random.fraction()), () => {
      this.timer = undefined
      for (const interest of this.due()) { void this.place(interest) }
    })
  }

  /** The records hold the agent's addresses, which have changed. */
  moved (): void {
    this.placed.clear()
    this.review()
  }

  /** Resolves to whether a server has the record. */
  async place (interest: Interest): Promise<boolean> {
    const { dht, servers, platform } = this.parts
    this.placed.set(interest.capability, { at: platform.clock.monotonic(), servers: servers.listed })
    const taken = await dht.advertise(interest)
    if (!taken) { this.placed.delete(interest.capability) }
    return taken
  }

  async withdraw (interest: Interest): Promise<void> {
    this.placed.delete(interest.capability)
    await this.parts.dht.withdraw(interest)
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
  }

  private due (): Interest[] {
    const { hubLink: { aloneSince, members }, servers, provided, platform } = this.parts
    if (servers.listed.length === 0 || (aloneSince === undefined && members > SMALL_NETWORK)) { return [] }
    const staleBefore = aloneSince === undefined ? -Infinity : platform.clock.monotonic() - REFRESH
    return provided().filter(({ capability }) => {
      const placed = this.placed.get(capability)
      return placed === undefined || placed.at < staleBefore || servers.holding(placed.servers) * 2 <= servers.listed.length
    })
  }
}
