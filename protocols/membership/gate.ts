import { raceSignal } from 'race-signal'
import { z } from 'zod'
import { addressList } from '../address.ts'
import { within } from '../clock.ts'
import { DIAL_TIMEOUT, KiB, SECOND } from '../limits.ts'
import { toError } from '../reach-error.ts'
import { bytes } from '../signing.ts'
import { ENROLMENT } from './enrolment.ts'
import { Exchange } from './exchange.ts'
import { denial } from './trust.ts'
import type { Credential } from './credential.ts'
import type { Trust } from './trust.ts'
import type { Clock, Timer } from '../clock.ts'
import type { Events } from '../events.ts'
import type { Connection, Stream } from '@libp2p/interface'

const hello = z.object({
  credential: bytes,
  /** The libp2p protocols that the sender serves to members, such as the DHT, and where. */
  serves: z.array(z.string().max(128)).max(32).default([]),
  addresses: addressList.default([]),
  /** The digest of the sender's documents. */
  documents: z.string().max(64).optional()
})

export type Hello = z.output<typeof hello>

export const GREETING = new Exchange('/agent-reach/member/1.0.0', hello, hello)

/** How long a connection may stay open with no credential shown. */
const STRANGER_STAY = 10 * SECOND
/** What a stream may buffer while its connection's greeting is still on the way. */
const EARLY_BYTES = KiB

export interface GateHost {
  hello(): Hello
  admitted(connection: Connection, hello: Hello): void
}

interface Visit {
  credential?: Credential
  /** Settles when a greeting, from either end, succeeds or the connection closes. */
  admitted: PromiseWithResolvers<Credential>
  greeting?: Promise<Credential>
  /** The round trip, in milliseconds, as measured by the greeting. */
  rtt: number
  eviction: Timer
}

/** Members show each other their credentials once a connection. Until then, only enrolment is open. */
export class Gate {
  private readonly visits = new Map<Connection, Visit>()

  constructor (private readonly host: GateHost, private readonly trust: Trust, private readonly clock: Clock, private readonly events: Events) {}

  /** Call this for every new connection. */
  watch (connection: Connection): Visit {
    const known = this.visits.get(connection)
    if (known !== undefined) { return known }
    if (connection.status !== 'open') { throw new Error('the connection is closed') }
    const visit: Visit = {
      rtt: 0,
      admitted: Promise.withResolvers(),
      eviction: this.clock.after(STRANGER_STAY, () => { connection.abort(denial('stranger', 'no credential was shown')) })
    }
    visit.admitted.promise.catch(() => {})
    this.visits.set(connection, visit)
    connection.addEventListener('close', () => {
      this.visits.delete(connection)
      visit.eviction.cancel()
      visit.admitted.reject(new Error('the connection closed'))
    }, { once: true })
    return visit
  }

  credentialOf (connection: Connection): Credential | undefined {
    return this.visits.get(connection)?.credential
  }

  * members (): Generator<[Connection, Credential, rtt: number]> {
    for (const [connection, { credential, rtt }] of this.visits) {
      if (credential !== undefined) { yield [connection, credential, rtt] }
    }
  }

  /** Resolves to the other end's credential, greeting it first if need be. */
  async greet (connection: Connection): Promise<Credential> {
    const visit = this.watch(connection)
    return visit.credential ?? (visit.greeting ??= this.exchange(connection).finally(() => { visit.greeting = undefined }))
  }

  async answer (stream: Stream, connection: Connection): Promise<void> {
    // The request follows our answer to the stream's negotiation by one round trip.
    const askedAt = this.clock.monotonic()
    await GREETING.answer(stream, this.clock, theirs => {
      const ours = this.host.hello()
      this.admit(connection, theirs, this.clock.monotonic() - askedAt)
      return ours
    })
  }

  /** Holds a stream of any other protocol until the other end is known to be a member. */
  async guard (stream: Stream, connection: Connection): Promise<void> {
    if (stream.protocol === GREETING.protocol || stream.protocol === ENROLMENT.protocol || this.credentialOf(connection) !== undefined) { return }
    if (stream.direction === 'outbound') {
      await this.greet(connection)
      return
    }
    // A stream can overtake the reply to our own greeting.
    const { maxReadBufferLength } = stream
    stream.maxReadBufferLength = EARLY_BYTES
    try {
      await within(this.clock, DIAL_TIMEOUT, undefined, async signal => raceSignal(this.watch(connection).admitted.promise, signal))
    } catch (err) {
      this.events.refuse('stranger', connection.remotePeer.toString())
      throw err
    }
    stream.maxReadBufferLength = maxReadBufferLength
  }

  /** Asks for a fresh credential where one has expired, and ends the connection if there is none. */
  review (): void {
    for (const [connection, credential] of [...this.members()]) {
      if (this.trust.hasExpired(credential)) { this.exchange(connection).catch(err => { connection.abort(toError(err)) }) }
    }
  }

  /** Ends any connection that libp2p's stop has missed. */
  close (): void {
    for (const connection of [...this.visits.keys()]) { connection.abort(new Error('stopped')) }
  }

  private async exchange (connection: Connection): Promise<Credential> {
    const askedAt = this.clock.monotonic()
    const theirs = await within(this.clock, DIAL_TIMEOUT, undefined, async signal => GREETING.ask(connection, this.host.hello(), signal))
    // One round trip negotiated the stream, and one carried the greeting.
    return this.admit(connection, theirs, (this.clock.monotonic() - askedAt) / 2)
  }

  private admit (connection: Connection, theirs: Hello, rtt: number): Credential {
    const peer = connection.remotePeer.toString()
    const visit = this.watch(connection)
    try {
      visit.credential = this.trust.admit(theirs.credential, peer)
    } catch (err) {
      this.events.refuse('credential', peer)
      throw err
    }
    visit.rtt = rtt
    visit.eviction.cancel()
    visit.admitted.resolve(visit.credential)
    this.host.admitted(connection, theirs)
    return visit.credential
  }
}
