import { setMaxListeners } from 'node:events'
import { circuitRelayServer } from '@libp2p/circuit-relay-v2'
import { z } from 'zod'
import { steeredComponents } from '../../node/paths/circuits.ts'
import { DAY } from '../../protocols/limits.ts'
import { HOP_PROTOCOL, MAX_CIRCUITS, MAX_INBOUND_CIRCUITS, STOP_PROTOCOL } from '../../protocols/relay.ts'
import { Allowance } from './allowance.ts'
import { MeteredStream } from './metered-stream.ts'
import type { Member } from '../../node/member/member.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { RelayLoad } from '../interface.ts'
import type { CircuitRelayServerComponents, CircuitRelayService } from '@libp2p/circuit-relay-v2'
import type { Connection, PeerId, Startable, Stream } from '@libp2p/interface'

const RATE_RULE = 'must be a number of bytes a second, above 0'

export const relayRateSetting = z.number(RATE_RULE).positive(RATE_RULE).default(100_000_000)

/** A reservation ends with its connection, so this only has to dwarf the gap between two clocks. */
const RESERVATION_LIFE = 7 * DAY

export interface SwitchboardParts {
  member: Member
  clock: Clock
  events: Events
  /** Bytes a second, for each member. */
  rate: number
}

/** Circuit relay v2, within each member's limits. The gate has already kept strangers out. */
export class Switchboard {
  private readonly server: CircuitRelayService & Startable
  private readonly allowances = new Map<string, Allowance>()
  private readonly sources = new WeakMap<object, MeteredStream>()
  private circuits = 0

  constructor (private readonly parts: SwitchboardParts) {
    const { stack, paths } = parts.member
    // The library cannot extend a reservation twice: the first extension's timer still ends it. So each is made afresh.
    const connectionGater = { denyInboundRelayReservation: (peer: PeerId) => this.release(peer) }
    this.server = circuitRelayServer({
      // The limits are held in `meter`, which counts what it turns away. A member's own connections bound its reservations.
      maxInboundHopStreams: 2 * MAX_CIRCUITS,
      maxOutboundStopStreams: MAX_INBOUND_CIRCUITS,
      reservations: { applyDefaultLimit: false, maxReservations: Infinity, reservationTtl: RESERVATION_LIFE }
    })({ ...steeredComponents(stack, peer => paths.best(peer)), connectionGater } as unknown as CircuitRelayServerComponents) as CircuitRelayService & Startable
  }

  get load (): RelayLoad {
    return { reservations: this.server.reservations.size, circuits: this.circuits }
  }

  /** It stops with its member. */
  async start (): Promise<void> {
    const { stack: { libp2p }, stopped } = this.parts.member
    for (const protocol of [HOP_PROTOCOL, STOP_PROTOCOL]) {
      libp2p.use(protocol, [(stream, connection, next) => { next(this.meter(stream, connection), connection) }])
    }
    libp2p.addEventListener('peer:disconnect', ({ detail }) => { this.release(detail) })
    await this.server.start()
    stopped.addEventListener('abort', () => { void this.server.stop() })
  }

  private release (peer: PeerId): false {
    this.server.reservations.get(peer)?.signal.clear()
    this.server.reservations.delete(peer)
    return false
  }

  private meter (stream: Stream, connection: Connection): Stream {
    const { clock, events, rate } = this.parts
    const peer = connection.remotePeer.toString()
    const allowance = this.allowances.get(peer) ?? new Allowance(clock, rate)
    const opens = Number(stream.protocol === HOP_PROTOCOL)
    if (stream.status !== 'open') { throw new Error('the stream closed') }
    if (allowance.opened + opens > MAX_CIRCUITS) {
      events.refuse('relay circuits', peer)
      throw new Error(`a member may open ${MAX_CIRCUITS} circuits`)
    }
    // The library listens on the reservation once for each circuit.
    const reservation = this.server.reservations.get(connection.remotePeer)
    if (reservation !== undefined) { setMaxListeners(Infinity, reservation.signal) }
    const count = (change: number): void => {
      allowance.halves += change
      allowance.opened += change * opens
      this.circuits += change * (1 - opens)
    }
    count(1)
    this.allowances.set(peer, allowance)
    stream.addEventListener('close', () => {
      count(-1)
      if (allowance.halves > 0) { return }
      allowance.stop()
      this.allowances.delete(peer)
    }, { once: true })
    return new MeteredStream(stream, allowance, this.sources)
  }
}
