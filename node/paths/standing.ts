import { multiaddr } from '@multiformats/multiaddr'
import { DIAL_TIMEOUT, MINUTE } from '../../protocols/limits.ts'
import { CHECK_ADDRESSES, SURVEY, wrongAnnounce } from '../../protocols/relay.ts'
import { describeAddress, isLoopbackAddress } from '../stack/addresses.ts'
import type { Events } from '../../protocols/events.ts'
import type { HubAddress } from '../../protocols/membership/invite.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'

const RECHECK = 5 * MINUTE

export interface StandingParts {
  platform: Platform
  events: Events
  member: Member
  identity: Identity
  /** Whether an operator wrote the member's addresses. */
  isAnnounced: boolean
  hub(): string | undefined
}

/** No other host can join a network whose hubs are all on loopback. */
export function isOnOneHost (hubs: HubAddress[]): boolean {
  return hubs.every(({ addresses }) => addresses.every(address => isLoopbackAddress(multiaddr(address))))
}

/** What an agent knows of how others can reach it: whether it can be dialled, and which relays there are. */
export class Standing {
  /** Whether a hub could dial it. Undefined until one has tried. */
  private isDialable?: boolean
  private surveyed = false
  private unreached = { addresses: [] as string[], at: 0 }

  constructor (private readonly parts: StandingParts) {}

  /** That a hub can dial an agent does not show that every caller can, so only an agent on a one-host network goes without. */
  get needsRelay (): boolean {
    const { identity, member, isAnnounced } = this.parts
    return isAnnounced || member.ownAddresses.length === 0 || !isOnOneHost(identity.hubs)
  }

  get wanted (): number {
    if (this.parts.identity.credential.kind === 'relay') { return 0 }
    return this.isDialable === true ? 1 : 2
  }

  get isStale (): boolean {
    return !this.surveyed
  }

  /** Its own hub first, whose connection it has anyway, then relays, then other hubs. */
  get candidates (): HubAddress[] {
    const { identity, hub, platform: { random } } = this.parts
    const rank = (id: string): number => (id === hub() ? 0 : 1 + Number(this.isHub(id))) + random.fraction()
    return [...identity.relays, ...identity.hubs].filter(({ id }) => !identity.trust.isRevoked(id))
      .map(relay => ({ relay, rank: rank(relay.id) })).sort((a, b) => a.rank - b.rank).map(({ relay }) => relay)
  }

  isHub (id: string): boolean {
    return this.parts.identity.hubs.some(hub => hub.id === id)
  }

  /** While no hub is joined, the hub link is already dialling them all. */
  isWorthTrying (id: string): boolean {
    return this.parts.hub() !== undefined || !this.isHub(id)
  }

  /** Asks the hub for its relays. A dial costs the hub a handshake, so it is asked for one only when the answer matters. */
  async survey (): Promise<void> {
    const { member, identity, isAnnounced } = this.parts
    const hub = this.parts.hub()
    if (hub === undefined) { return }
    try {
      identity.learnRelays((await member.services.request(hub, SURVEY, null)).relays)
      if (this.isDialable === undefined && (isAnnounced || this.candidates.length > 1)) { await this.checkAddresses(hub) }
      this.surveyed = true
    } catch {
      // The hub link notices a lost hub, and the next round asks again.
    }
  }

  /** The announced addresses at which the hub cannot reach it. They are tried again now and then, since a port may have been opened. */
  async wrongAddresses (): Promise<string[]> {
    const hub = this.parts.hub()
    const { addresses, at } = this.unreached
    if (hub !== undefined && addresses.length > 0 && this.parts.platform.clock.monotonic() - at > RECHECK) { await this.checkAddresses(hub) }
    return this.unreached.addresses
  }

  /** Resolves to the addresses at which the hub reached this member. */
  async checkAddresses (hub: string): Promise<string[]> {
    const { member, identity, events, isAnnounced } = this.parts
    const addresses = member.ownAddresses
    const announced = isAnnounced && this.isDialable === undefined
    const { reached } = addresses.length === 0 ? { reached: [] } : await member.services.request(hub, CHECK_ADDRESSES, { addresses, announced }, { timeout: 2 * DIAL_TIMEOUT })
    this.isDialable = reached.length > 0
    const failed = addresses.filter(address => !reached.includes(address)).map(address => describeAddress(multiaddr(address)))
    if (isAnnounced) { this.unreached = { addresses: failed, at: this.parts.platform.clock.monotonic() } }
    if (announced && failed.length > 0) { events.emit('warning', wrongAnnounce(identity.credential, failed, this.isDialable)) }
    return reached
  }
}
