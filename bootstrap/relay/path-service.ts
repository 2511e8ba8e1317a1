import { multiaddr } from '@multiformats/multiaddr'
import { describeAddress, isDialable, isLoopbackAddress, toEndpoint } from '../../node/stack/addresses.ts'
import { within } from '../../protocols/clock.ts'
import { WHERE_IS } from '../../protocols/diagnosis.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { CHECK_ADDRESSES, MAX_CHECKED, MAX_RELAYS, SURVEY, wrongAnnounce } from '../../protocols/relay.ts'
import type { Member } from '../../node/member/member.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Events } from '../../protocols/events.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Directory } from '../directory.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

const MAX_CHECKS = 64
const MAX_REPLICAS = 8

export interface PathServiceParts {
  platform: Platform
  events: Events
  member: Member
  directory: Directory
}

class AddressChecker {
  private readonly checking = new Set<string>()

  constructor (private readonly parts: PathServiceParts) {}

  async check (from: Credential, given: string[], announced: boolean): Promise<string[]> {
    const { events } = this.parts
    if (this.checking.has(from.id) || this.checking.size >= MAX_CHECKS) {
      events.refuse('address checks', from.id)
      throw new ReachError('OVERLOADED', 'the hub is checking as many addresses as it can. Try again in a moment.')
    }
    this.checking.add(from.id)
    const addresses = given.map(address => multiaddr(address)).filter(isDialable).slice(0, MAX_CHECKED)
    const reached = await Promise.all(addresses.map(async address => this.reaches(from.id, address))).finally(() => this.checking.delete(from.id))
    const failed = addresses.filter((_, index) => !reached[index]).map(describeAddress)
    if (announced && failed.length > 0) { events.emit('warning', wrongAnnounce(from, failed, reached.includes(true))) }
    return addresses.filter((_, index) => reached[index]).map(String)
  }

  /** The member learns only whether it answered there itself, so it cannot use the hub to see what else is listening. */
  private async reaches (peer: string, address: Multiaddr): Promise<boolean> {
    const { member: { stack, paths, stopped }, platform: { clock, network } } = this.parts
    const from = paths.best(peer)?.remoteAddr
    const isBeside = from !== undefined && (isLoopbackAddress(from) || network.interfaces().some(({ address }) => address === toEndpoint(from).host))
    if (isLoopbackAddress(address) && !isBeside) { return false }
    return within(clock, DIAL_TIMEOUT, stopped, async signal => {
      const connection = await stack.transportManager.dial(address.encapsulate(`/p2p/${peer}`), { signal })
      connection.abort(new Error('the address was checked'))
    }).then(() => true, () => false)
  }
}

/** What a hub tells members about paths: which relays there are, where an agent is, and whether it can be dialled. */
export function servePaths (parts: PathServiceParts): void {
  const { member: { services }, directory, platform } = parts
  const checker = new AddressChecker(parts)
  services.provide(SURVEY, () => ({
    now: platform.clock.now(),
    relays: [...directory.relays].filter(({ presence }) => presence === 'online').slice(0, MAX_RELAYS).map(({ card: { id, addresses } }) => ({ id, addresses }))
  }))
  services.provide(WHERE_IS, ({ agent }, from) => ({
    cards: [...directory.entries.values()]
      .filter(({ presence, card: { id, credential } }) => presence === 'online' && credential.kind === 'agent' && credential.tenant === from.tenant && (id === agent || credential.name === agent))
      .slice(0, MAX_REPLICAS).map(({ card }) => card.signed)
  }))
  services.provide(CHECK_ADDRESSES, async ({ addresses, announced }, from) => ({ reached: await checker.check(from, addresses, announced) }))
}
