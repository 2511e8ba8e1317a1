import { KiB, SECOND } from '../../protocols/limits.ts'
import { BoundedMap } from '../bounded-map.ts'
import { SocketConnection } from './socket-connection.ts'
import { sourceOf, strangerCredit } from './source.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { TokenBucket } from '../token-bucket.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

/** As many as a slow core finishes well within the dial timeout. Any more, and all of them would miss it. */
const HANDSHAKES = 64
/** An address that has none running need not wait for those of others, up to this many in all. */
const HANDSHAKES_WITH_FIRSTS = 2 * HANDSHAKES
/** A handshake that takes longer is waiting on its peer, and gives up its turn. */
const TURN = SECOND
/** A dialler that has waited this long has too little of its timeout left. */
const LONGEST_WAIT = 1.5 * SECOND
const MAX_WAITING_AT_SOURCE = 1024
const MAX_UNFINISHED = 4096
const MAX_SOURCES = 16_384
/** An enrolment and a greeting come with the handshake. Each further stream costs as much again. */
const FREE_STREAMS = 2
/** Room for those two at their largest. */
const STRANGER_BYTES = 80 * KiB
const MEMBER_EARNS = 2

interface Source {
  credit: TokenBucket
  turns: number
  waiting: Set<Arrival>
  /** Runs while it waits for credit. */
  pause?: Timer
}

/** A connection whose other end has not shown a credential yet. */
interface Arrival {
  connection: MultiaddrConnection
  source: Source
  /** Ends its wait, and after that its turn. */
  timer?: Timer
  settle(admitted: boolean): void
  hasTurn: boolean
  streams: number
}

/**
 * Paces inbound handshakes, so that when every member comes back at once some get in each second, rather than none.
 * Addresses take turns, and one that brings only strangers is held to a trickle.
 */
export class Intake {
  private open = 0
  private turns = 0
  /** Least lately used first. */
  private readonly sources = new BoundedMap<string, Source>(MAX_SOURCES)
  /** Those with a connection waiting and no pause, in the order of their next turns. */
  private readonly line = new Set<Source>()
  private readonly unfinished = new Map<MultiaddrConnection, Arrival>()
  /** By peer id, from the end of the handshake. */
  private readonly strangers = new Map<string, Set<Arrival>>()

  constructor (private readonly clock: Clock, private readonly events: Events, private readonly maxConnections: number) {}

  /** Resolves to whether the handshake may start. */
  async admit (connection: MultiaddrConnection): Promise<boolean> {
    const source = this.source(connection)
    if (connection.status !== 'open' || this.open >= this.maxConnections || source.waiting.size >= MAX_WAITING_AT_SOURCE || this.unfinished.size >= MAX_UNFINISHED) { return false }
    const { promise, resolve } = Promise.withResolvers<boolean>()
    const arrival: Arrival = { connection, source, settle: resolve, hasTurn: false, streams: 0, timer: this.clock.after(LONGEST_WAIT, () => { this.release(arrival) }) }
    this.open++
    this.unfinished.set(connection, arrival)
    if (connection instanceof SocketConnection) { connection.limit(STRANGER_BYTES, () => { this.events.refuse('stranger bytes') }) }
    connection.addEventListener('close', () => {
      this.open--
      this.unfinished.delete(connection)
      // A health check, or a question to the address mirror, has cost next to nothing.
      if (arrival.hasTurn && connection instanceof SocketConnection && connection.isSilent) { source.credit.earn(1) }
      this.release(arrival)
    }, { once: true })
    source.waiting.add(arrival)
    if (source.turns === 0 && this.turns < HANDSHAKES_WITH_FIRSTS) { this.serve(source) } else { this.queue(source) }
    this.next()
    return promise
  }

  finished (connection: MultiaddrConnection, peer: string): void {
    const arrival = this.unfinished.get(connection)
    if (arrival === undefined) { return }
    this.unfinished.delete(connection)
    this.release(arrival)
    const arrivals = this.strangers.get(peer) ?? new Set()
    this.strangers.set(peer, arrivals.add(arrival))
    connection.addEventListener('close', () => {
      if (arrivals.delete(arrival) && arrivals.size === 0) { this.strangers.delete(peer) }
    }, { once: true })
  }

  /** For a stream of a peer that has shown no credential. False if its address has had too many tries. */
  allowsStream (peer: string): boolean {
    const [arrival] = this.strangers.get(peer) ?? []
    return arrival === undefined || ++arrival.streams <= FREE_STREAMS || arrival.source.credit.trySpend(this.clock.monotonic())
  }

  /** The peer has shown a credential. */
  welcome (peer: string): void {
    const arrivals = this.strangers.get(peer)
    if (arrivals === undefined) { return }
    this.strangers.delete(peer)
    for (const { connection, source } of arrivals) {
      if (connection instanceof SocketConnection) { connection.limit(Infinity) }
      source.credit.earn(MEMBER_EARNS)
      this.resume(source)
    }
    arrivals.clear()
  }

  private source ({ remoteAddr }: MultiaddrConnection): Source {
    const key = sourceOf(remoteAddr)
    const source = this.sources.get(key) ?? { credit: strangerCredit(), turns: 0, waiting: new Set() }
    this.sources.set(key, source)
    return source
  }

  private queue (source: Source): void {
    if (source.waiting.size > 0 && source.pause === undefined) { this.line.add(source) }
  }

  private resume (source: Source): void {
    source.pause?.cancel()
    source.pause = undefined
    this.queue(source)
    this.next()
  }

  /** Ends its wait or its turn. */
  private release (arrival: Arrival): void {
    const { source } = arrival
    arrival.timer?.cancel()
    if (source.waiting.delete(arrival)) { arrival.settle(false) }
    if (arrival.hasTurn) {
      arrival.hasTurn = false
      source.turns--
      this.turns--
    }
    if (source.waiting.size === 0) { this.resume(source) } else { this.next() }
  }

  private next (): void {
    for (const source of this.line) {
      if (this.turns >= HANDSHAKES) { return }
      this.serve(source)
    }
  }

  /** Starts its longest-waiting handshake, and sends it to the back of the line. */
  private serve (source: Source): void {
    const [arrival] = source.waiting
    this.line.delete(source)
    if (arrival === undefined || source.pause !== undefined) { return }
    if (!source.credit.trySpend(this.clock.monotonic())) {
      source.pause = this.clock.after(source.credit.delay, () => { this.resume(source) })
      return
    }
    source.waiting.delete(arrival)
    source.turns++
    this.turns++
    arrival.timer?.cancel()
    Object.assign(arrival, { hasTurn: true, timer: this.clock.after(TURN, () => { this.release(arrival) }) }).settle(true)
    this.queue(source)
  }
}
