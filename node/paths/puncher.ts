import { BlockList, isIPv4 } from 'node:net'
import { TCP } from '@multiformats/multiaddr-matcher'
import { sleep, within } from '../../protocols/clock.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import { PREPARE, PUNCH } from '../../protocols/punch.ts'
import { ReachError, codeOf } from '../../protocols/reach-error.ts'
import { isLoopbackHost, toEndpoint, toMultiaddr } from '../stack/addresses.ts'
import { askMirror } from '../stack/mirror.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Member } from '../member/member.ts'
import type { Endpoint, Socket } from '../platform/network.ts'
import type { Platform } from '../platform/platform.ts'
import type { Mapping } from '../stack/mirror.ts'
import type { Connection } from '@libp2p/interface'

const MAX_PREPARED = 256
const MAX_CONNECTS = 40
const RETRY_JITTER = 10
/** A router answered a SYN that came early, or the port is not yet free again. */
const PASSING = new Set<unknown>(['ECONNREFUSED', 'ECONNRESET', 'EHOSTUNREACH', 'EADDRINUSE', 'EADDRNOTAVAIL'])

function subnets (...blocks: Array<[string, number]>): BlockList {
  const list = new BlockList()
  for (const [address, bits] of blocks) { list.addSubnet(address, bits) }
  return list
}

const NEVER = subnets(['0.0.0.0', 8], ['127.0.0.0', 8], ['169.254.0.0', 16], ['224.0.0.0', 3])
const PRIVATE = subnets(['10.0.0.0', 8], ['100.64.0.0', 10], ['172.16.0.0', 12], ['192.168.0.0', 16])

/** The peer chooses where we connect. Keep that off this host, off well-known ports, and out of private networks unless the mirror sees us in one. */
export function mayPunch ({ host, port }: Endpoint, own: Endpoint): boolean {
  return isIPv4(host) && port >= 1024 && !NEVER.check(host) && (!PRIVATE.check(host) || PRIVATE.check(own.host))
}

/** The hubs and relays that this member has reached over bare TCP and IPv4, and so can ask where it is. */
export function mirrorsOf ({ gate }: Member): Endpoint[] {
  return [...gate.members()]
    .filter(([{ direction, remoteAddr }, { kind }]) => kind !== 'agent' && direction === 'outbound' && TCP.exactMatch(remoteAddr))
    .map(([{ remoteAddr }]) => toEndpoint(remoteAddr))
    .filter(({ host }) => !host.includes(':'))
}

export interface Arrangement {
  own: Mapping
  target: Endpoint
  /** Each end is behind a NAT of its own, so only a forwarded port would let a plain dial through. */
  isNeeded: boolean
}

export interface PuncherParts {
  platform: Platform
  events: Events
  member: Member
}

/** TCP simultaneous open between two members behind NATs, arranged over their relayed connection. */
export class Puncher {
  private readonly prepared = new Map<string, { mapping: Promise<Mapping>, expiry: Timer }>()

  constructor (private readonly parts: PuncherParts) {
    const { services, stopped } = parts.member
    services.provide(PREPARE, async (_, from) => {
      const { local, mapped } = await this.prepare(from.id)
      return { mapped, isBehindNat: mapped.host !== local.host }
    })
    services.provide(PUNCH, async ({ mapped }, from) => {
      const mapping = this.take(from.id)
      if (mapping === undefined) { throw new ReachError('UNAVAILABLE', 'no punch was prepared.') }
      // The asker sees a failure as its own attempt runs out.
      await this.meet(from.id, await mapping, mapped, false).catch(() => {})
    })
    stopped.addEventListener('abort', () => { for (const peer of [...this.prepared.keys()]) { void this.take(peer) } })
  }

  /** Takes a port at each end. */
  async arrange (peer: string): Promise<Arrangement> {
    const [own, { mapped, isBehindNat }] = await Promise.all([this.map(this.mirror()), this.parts.member.services.request(peer, PREPARE, null)])
    return { own, target: mapped, isNeeded: isBehindNat && own.mapped.host !== own.local.host && own.mapped.host !== mapped.host }
  }

  /** Resolves to a direct connection, not yet greeted. */
  async punch (peer: string, { own, target }: Arrangement): Promise<Connection> {
    const { member: { caller, services, stopped }, platform: { clock } } = this.parts
    services.request(peer, PUNCH, { mapped: own.mapped }).catch(() => {})
    await sleep(clock, (caller.link(peer)?.rtt ?? 0) / 2, stopped)
    return this.meet(peer, own, target, true)
  }

  private mirror (): Endpoint {
    const { member } = this.parts
    const mirror = mirrorsOf(member).find(({ host }) => !isLoopbackHost(host))
    // An agent that listens nowhere was told to accept no connection.
    if (mirror === undefined || member.stack.transportManager.getAddrs().length === 0) { throw new ReachError('UNAVAILABLE', 'this agent does not punch.') }
    return mirror
  }

  private async map (mirror: Endpoint): Promise<Mapping> {
    const { member, platform: { clock, network } } = this.parts
    return within(clock, DIAL_TIMEOUT, member.stopped, async signal => askMirror(network, mirror, 0, signal))
  }

  private async prepare (peer: string): Promise<Mapping> {
    const { events, platform } = this.parts
    const known = this.prepared.get(peer)
    if (known !== undefined) { return known.mapping }
    if (this.prepared.size >= MAX_PREPARED) {
      events.refuse('punches', peer)
      throw new ReachError('OVERLOADED', 'this agent is preparing as many punches as it can.')
    }
    const mapping = this.map(this.mirror())
    this.prepared.set(peer, { mapping, expiry: platform.clock.after(DIAL_TIMEOUT, () => { void this.take(peer) }) })
    return mapping
  }

  private take (peer: string): Promise<Mapping> | undefined {
    const { mapping, expiry } = this.prepared.get(peer) ?? {}
    expiry?.cancel()
    this.prepared.delete(peer)
    return mapping
  }

  private async meet (peer: string, own: Mapping, target: Endpoint, initiator: boolean): Promise<Connection> {
    const { member: { stack, stopped }, platform: { clock } } = this.parts
    if (!mayPunch(target, own.mapped)) { throw new Error('the peer named an address that is never punched to') }
    const socket = await within(clock, DIAL_TIMEOUT, stopped, async signal => this.connect(target, own.local.port, signal))
    const address = toMultiaddr(target).encapsulate(`/p2p/${peer}`)
    return within(clock, DIAL_TIMEOUT, stopped, async signal => stack.tcp.secure(socket, address, { signal, initiator, upgrader: stack.components.upgrader }))
  }

  /** The kernel repeats a SYN that was dropped. One that was refused is repeated here, with jitter, so that the two ends drift together. */
  private async connect (target: Endpoint, localPort: number, signal: AbortSignal): Promise<Socket> {
    const { network, clock, random } = this.parts.platform
    for (let tries = 1; ; tries++) {
      try {
        return await network.connect(target, { signal, localPort })
      } catch (err) {
        if (tries === MAX_CONNECTS || !PASSING.has(codeOf(err))) { throw err }
      }
      await sleep(clock, random.fraction() * RETRY_JITTER, signal)
    }
  }
}
