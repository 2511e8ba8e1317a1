import { peerIdFromString } from '@libp2p/peer-id'
import { raceSignal } from 'race-signal'
import { CHANNEL_PROTOCOL } from '../../protocols/channel/wire.ts'
import { within } from '../../protocols/clock.ts'
import { DIAL_TIMEOUT, SECOND } from '../../protocols/limits.ts'
import { openStream } from '../../protocols/membership/exchange.ts'
import { denial } from '../../protocols/membership/trust.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { BoundedMap } from '../bounded-map.ts'
import { Circuits } from './circuits.ts'
import { dialRace } from './dial-race.ts'
import { adviceFor, directWays, inOrder, labelOf, ownRevocation, relayedWays, unreachable } from './ways.ts'
import type { Way, Whereabouts } from './ways.ts'
import type { Gate } from '../../protocols/membership/gate.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { Platform } from '../platform/platform.ts'
import type { Stack } from '../stack/stack.ts'
import type { Connection, Stream } from '@libp2p/interface'

const MAX_REMEMBERED = 4096
/** For the addresses of a peer that was last reached by relay. They seldom answer, and would delay the news that it is gone. */
const LONG_SHOT = SECOND

export interface PathParts {
  platform: Platform
  stack: Stack
  gate: Gate
  trust: Trust
  stopped: AbortSignal
  locate(peer: string): Whereabouts | undefined
}

export interface ConnectOptions {
  /** Asks for a new connection, because the present ones are silent. */
  fresh?: boolean
  /** Where the peer is, in case this member does not know. */
  at?: Whereabouts
}

/** Finds or makes the connection that a peer is reached over. */
export class Paths {
  readonly circuits: Circuits
  /** Called for each connection once the other end is known to be a member. */
  onAdmitted?: (connection: Connection) => void
  private readonly dials = new Map<string, Promise<Connection>>()
  /** The way that last reached each peer, oldest first. */
  private readonly worked = new BoundedMap<string, string>(MAX_REMEMBERED)
  /** Connections that left a request unanswered. */
  private readonly doubted = new WeakSet<Connection>()
  private readonly unused = new WeakSet<Connection>()

  constructor (private readonly parts: PathParts) {
    this.circuits = new Circuits(parts.stack, peer => this.best(peer), parts.stopped)
  }

  /** A connection that may not have been greeted yet. */
  async connect (peer: string, { fresh = false, at }: ConnectOptions = {}): Promise<Connection> {
    return (fresh ? undefined : this.existing(peer, at)) ?? this.dial(peer, at)
  }

  /** A new connection to one of the peer's own addresses, not yet greeted. */
  async dialDirect (peer: string, at = this.whereabouts(peer)): Promise<Connection> {
    return this.race(peer, at, this.directWays(at))
  }

  async openChannel (peer: string, { fresh, signal }: { fresh: boolean, signal: AbortSignal }): Promise<Stream> {
    if (this.parts.trust.isRevoked(peer)) { throw denial('revoked', `${labelOf(this.whereabouts(peer))} was revoked.`) }
    // A peer with no known address, such as a hub's member, makes the new connections itself.
    const existing = fresh && this.parts.locate(peer) !== undefined ? undefined : this.existing(peer)
    if (existing !== undefined) {
      try {
        return await this.openOn(existing, signal)
      } catch (err) {
        // A connection that was closing as we used it says nothing about the peer.
        if (existing.status === 'open' && (err as ReachError).details.timedOut !== false) { throw err }
      }
    }
    const connection = await raceSignal(this.dial(peer), signal)
    if (fresh) { this.doubtOlder(connection) }
    return this.openOn(connection, signal)
  }

  /** The connection that new streams take: one that answers, then one that is greeted, then a direct one, then the newest. */
  best (peer: string): Connection | undefined {
    return this.connections(peer).filter(({ status }) => status === 'open').sort((a, b) => this.rank(a) - this.rank(b)).at(-1)
  }

  /** The connections that the best one beats by more than being newer. */
  outdone (peer: string): Connection[] {
    const best = this.best(peer)
    return best === undefined ? [] : this.connections(peer).filter(connection => this.rank(connection) < this.rank(best))
  }

  /** `connection` was made because those before it had stopped working. Returns whether there were any. */
  doubtOlder (connection: Connection): boolean {
    const all = this.connections(connection.remotePeer.toString())
    const older = all.slice(0, Math.max(0, all.indexOf(connection)))
    for (const dead of older) { this.doubted.add(dead) }
    return older.length > 0
  }

  /** Oldest first. */
  connections (peer: string): Connection[] {
    return [...this.parts.stack.libp2p.getConnections(peerIdFromString(peer))]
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

  private rank (connection: Connection): number {
    return 4 * Number(!this.doubted.has(connection)) + 2 * Number(this.parts.gate.credentialOf(connection) !== undefined) + Number(connection.direct)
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
      const peer = this.whereabouts(connection.remotePeer.toString())
      this.doubted.add(connection)
      throw new ReachError('UNREACHABLE', `${labelOf(peer)} did not open a channel (${messageOf(cause)}). ${adviceFor(peer)}`, { cause, details: { timedOut: (cause as Error).name === 'TimeoutError' } })
    }
  }

  private existing (peer: string, at?: Whereabouts): Connection | undefined {
    const best = this.best(peer)
    // With no address to dial, a doubtful connection is better than none.
    return best !== undefined && this.doubted.has(best) && (at ?? this.parts.locate(peer)) !== undefined ? undefined : best
  }

  private async dial (peer: string, hint?: Whereabouts): Promise<Connection> {
    let dial = this.dials.get(peer)
    if (dial === undefined) {
      const at = this.whereabouts(peer, hint)
      dial = this.race(peer, at, inOrder(this.directWays(at), relayedWays(at), this.worked.get(peer))).finally(() => this.dials.delete(peer))
      this.dials.set(peer, dial)
    }
    return dial
  }

  private async race (peer: string, at: Whereabouts, ways: Way[]): Promise<Connection> {
    const worked = this.worked.get(peer)
    const wasRelayed = ways.some(({ relay }) => relay !== undefined && relay === worked)
    const runners = ways.map(way => ({
      key: way.key,
      timeout: wasRelayed && way.relay === undefined ? LONG_SHOT : DIAL_TIMEOUT,
      dial: async (signal: AbortSignal) => this.take(way, peer, signal)
    }))
    const outcome = await dialRace(runners, this.parts.platform.clock, this.parts.stopped)
    if ('errors' in outcome) { throw ownRevocation(ways, outcome.errors, this.parts.trust) ?? unreachable(at, ways, outcome.errors, worked) }
    this.worked.set(peer, outcome.winner.key)
    return outcome.connection
  }

  private async take (way: Way, peer: string, signal: AbortSignal): Promise<Connection> {
    if (way.relay === undefined) { return this.parts.stack.transportManager.dial(way.address.encapsulate(`/p2p/${peer}`), { signal }) }
    const relay = await raceSignal(this.connect(way.relay, { at: { kind: 'relay', name: 'relay', addresses: way.at } }), signal)
    await raceSignal(this.parts.gate.greet(relay), signal)
    let answered = false
    return this.circuits.dial(relay, peer, signal, () => { answered = true }).catch(err => {
      // No heartbeat watches the connection to another member's relay.
      if (!answered && (signal.reason as Error | undefined)?.name === 'TimeoutError') { this.doubted.add(relay) }
      throw err
    })
  }

  private directWays (at: Whereabouts): Way[] {
    return directWays(at, new Set(this.parts.platform.network.interfaces().map(({ address }) => address)))
  }

  private whereabouts (peer: string, hint?: Whereabouts): Whereabouts {
    return this.parts.locate(peer) ?? hint ?? { kind: 'agent', name: peer, addresses: [] }
  }
}
