import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { raceSignal } from 'race-signal'
import { CHANNEL_PROTOCOL } from '../../protocols/channel/wire.ts'
import { within } from '../../protocols/clock.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import { openStream } from '../../protocols/membership/exchange.ts'
import { denial } from '../../protocols/membership/trust.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { isLoopbackHost, toEndpoint, withoutPeerId } from '../stack/addresses.ts'
import { dialRace } from './dial-race.ts'
import type { Destination } from './dial-race.ts'
import type { Gate } from '../../protocols/membership/gate.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { Platform } from '../platform/platform.ts'
import type { Stack } from '../stack/stack.ts'
import type { Connection, Stream } from '@libp2p/interface'

export interface Whereabouts {
  kind: 'hub' | 'agent'
  name: string
  addresses: string[]
}

export interface PathParts {
  platform: Platform
  stack: Stack
  gate: Gate
  trust: Trust
  stopped: AbortSignal
  locate(peer: string): Whereabouts | undefined
}

/** Finds or makes the connection that a peer is reached over. */
export class Paths {
  private readonly dials = new Map<string, Promise<Connection>>()
  /** Connections that left a request unanswered. */
  private readonly doubted = new WeakSet<Connection>()
  private readonly unused = new WeakSet<Connection>()

  constructor (private readonly parts: PathParts) {}

  /** A connection that may not have been greeted yet. */
  async connect (peer: string, { fresh = false } = {}): Promise<Connection> {
    return (fresh ? undefined : this.existing(peer)) ?? this.dial(peer)
  }

  async openChannel (peer: string, { fresh, signal }: { fresh: boolean, signal: AbortSignal }): Promise<Stream> {
    if (this.parts.trust.isRevoked(peer)) { throw denial('revoked', `${this.destination(peer).label} was revoked.`) }
    const existing = fresh ? undefined : this.existing(peer)
    if (existing !== undefined) {
      try {
        return await this.openOn(existing, signal)
      } catch (err) {
        // A connection that was closing as we used it says nothing about the peer.
        if (existing.status === 'open' && (err as ReachError).details.timedOut !== false) { throw err }
      }
    }
    return this.openOn(await raceSignal(this.dial(peer), signal), signal)
  }

  hangUp (peer: string, reason: string): void {
    for (const connection of this.connections(peer)) { connection.abort(new Error(reason)) }
  }

  /** Closes the connections that had no stream at the last sweep, and have none now. */
  sweep (): void {
    for (const [connection] of [...this.parts.gate.members()]) {
      if (connection.streams.length > 0) {
        this.unused.delete(connection)
      } else if (this.unused.has(connection)) {
        connection.abort(new Error('the connection was idle'))
      } else {
        this.unused.add(connection)
      }
    }
  }

  private async openOn (connection: Connection, stopped: AbortSignal): Promise<Stream> {
    const { gate, platform } = this.parts
    try {
      return await within(platform.clock, DIAL_TIMEOUT, stopped, async signal => {
        await raceSignal(gate.greet(connection), signal)
        return openStream(connection, CHANNEL_PROTOCOL, signal)
      })
    } catch (cause) {
      if (cause instanceof ReachError) { throw cause }
      const { label, advice } = this.destination(connection.remotePeer.toString())
      this.doubted.add(connection)
      throw new ReachError('UNREACHABLE', `${label} did not open a channel (${messageOf(cause)}). ${advice}`, { cause, details: { timedOut: (cause as Error).name === 'TimeoutError' } })
    }
  }

  private connections (peer: string): Connection[] {
    return [...this.parts.stack.libp2p.getConnections(peerIdFromString(peer))]
  }

  private existing (peer: string): Connection | undefined {
    const open = this.connections(peer).filter(({ status }) => status === 'open')
    // With no address to dial, a doubtful connection is better than none.
    return open.findLast(connection => !this.doubted.has(connection)) ?? (this.parts.locate(peer) === undefined ? open.at(-1) : undefined)
  }

  private async dial (peer: string): Promise<Connection> {
    const { stack, platform, stopped } = this.parts
    let dial = this.dials.get(peer)
    if (dial === undefined) {
      dial = dialRace(stack.transportManager, platform.clock, this.destination(peer), stopped).finally(() => this.dials.delete(peer))
      this.dials.set(peer, dial)
    }
    return dial
  }

  private destination (id: string): Destination {
    const { stack, platform, locate } = this.parts
    const { kind, name, addresses } = locate(id) ?? { kind: 'agent', name: id, addresses: [] }
    const dialable = addresses.map(address => withoutPeerId(multiaddr(address))).filter(address => stack.transportManager.dialTransportForMultiaddr(address) !== undefined)
    // A peer's loopback address is ours only if the peer is on this host.
    const own = new Set(platform.network.interfaces().map(({ address }) => address))
    const outward = dialable.filter(address => !isLoopbackHost(toEndpoint(address).host))
    const sameHost = outward.length === 0 || kind === 'hub' || outward.some(address => own.has(toEndpoint(address).host))
    return {
      id,
      addresses: sameHost ? dialable : outward,
      label: kind === 'hub' ? 'the hub' : `"${name}"`,
      advice: kind === 'hub' ? 'Is `reach hub` running there, and is the port open?' : 'Is it running, and can this host reach its port?'
    }
  }
}
