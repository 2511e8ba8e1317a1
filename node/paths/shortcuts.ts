import { sleep } from '../../protocols/clock.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { DIAL_BACK } from '../../protocols/punch.ts'
import { Puncher } from './puncher.ts'
import type { PuncherParts } from './puncher.ts'
import type { Connection } from '@libp2p/interface'

/** How long plain dials have before a punch that may not be needed starts beside them. A handshake takes about four round trips. */
const DIALS_FIRST = 100
const HANDSHAKE_TRIPS = 4
/** The waits after each failure. The last repeats, and outlasts an idle connection, so that trying keeps none open. */
const RETRY_AFTER = [2 * SECOND, 20 * SECOND, 10 * MINUTE]
/** Time for both ends' lanes to move. One that has not is resumed as after any break. */
const LINGER = 2 * SECOND

/** Turns relayed connections into direct ones, in the background, and moves the calls over. The end that dialled leads. */
export class Shortcuts {
  private readonly puncher: Puncher
  private readonly seen = new WeakSet<Connection>()
  /** The attempt in progress for each peer. `found` is resolved by a direct connection from either end. */
  private readonly attempts = new Map<string, { found(): void, done: Promise<void> }>()
  private readonly diallingBack = new Set<string>()

  constructor (private readonly parts: PuncherParts) {
    const { paths, services, caller } = parts.member
    this.puncher = new Puncher(parts)
    paths.onAdmitted = connection => { this.admitted(connection) }
    services.provide(DIAL_BACK, ({ addresses }, { id, name }) => {
      const relayed = paths.connections(id).findLast(({ direct }) => !direct)
      if (relayed === undefined || this.diallingBack.has(id)) { return }
      if (paths.doubtOlder(relayed)) { caller.link(id)?.move() }
      this.diallingBack.add(id)
      void this.adopt(paths.dialDirect(id, { kind: 'agent', name, addresses })).finally(() => this.diallingBack.delete(id))
    })
  }

  /** Resolves when the attempt in progress, if any, is over. */
  async tried (peer: string): Promise<void> {
    await this.attempts.get(peer)?.done
  }

  private isDirect (peer: string): boolean {
    return this.parts.member.paths.best(peer)?.direct === true
  }

  private admitted (connection: Connection): void {
    const { paths, caller } = this.parts.member
    const peer = connection.remotePeer.toString()
    if (this.seen.has(connection)) { return }
    this.seen.add(connection)
    const relayed = paths.connections(peer).filter(({ direct }) => !direct)
    if (relayed.length === 0) { return }
    // Each wait below ends in a rejection when the member stops.
    if (this.isDirect(peer)) {
      this.attempts.get(peer)?.found()
      caller.link(peer)?.move()
      this.retire(peer, relayed.filter(({ direction }) => direction === 'outbound')).catch(() => {})
    } else if (connection.direction === 'outbound') {
      // Other lanes need not each find out that the connection before this one is dead.
      if (paths.connections(peer).length > 1) { caller.link(peer)?.move() }
      this.seek(peer, connection).catch(() => {})
    }
  }

  private async retire (peer: string, relayed: Connection[]): Promise<void> {
    const { member, platform } = this.parts
    await sleep(platform.clock, LINGER, member.stopped)
    for (const connection of relayed) {
      if (this.isDirect(peer)) { connection.abort(new Error('a direct connection took over')) } else { this.seek(peer, connection).catch(() => {}) }
    }
  }

  private async seek (peer: string, relayed: Connection): Promise<void> {
    const { member, platform: { clock, random } } = this.parts
    const closed = new AbortController()
    relayed.addEventListener('close', () => { closed.abort() }, { once: true })
    for (let failures = 0; relayed.status === 'open' && !this.isDirect(peer); failures++) {
      await (this.attempts.get(peer)?.done ?? this.begin(peer))
      member.stopped.throwIfAborted()
      await sleep(clock, RETRY_AFTER[Math.min(failures, RETRY_AFTER.length - 1)] * (1 + random.fraction() / 2), closed.signal)
    }
  }

  private async begin (peer: string): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>()
    const done = Promise.race([promise, this.attempt(peer)]).finally(() => this.attempts.delete(peer))
    this.attempts.set(peer, { found: resolve, done })
    return done
  }

  private async attempt (peer: string): Promise<void> {
    const { member, platform: { clock } } = this.parts
    const dialled = this.adopt(member.paths.dialDirect(peer))
    // It is sent with no address too, since it also says that older connections are dead.
    const asked = member.services.request(peer, DIAL_BACK, { addresses: member.ownAddresses }).catch(() => {})
    const punched = this.puncher.arrange(peer).then(async arrangement => {
      if (!arrangement.isNeeded) { await sleep(clock, DIALS_FIRST + HANDSHAKE_TRIPS * (member.caller.link(peer)?.rtt ?? 0), member.stopped) }
      if (!this.isDirect(peer)) { await this.adopt(this.puncher.punch(peer, arrangement)) }
    })
    await Promise.allSettled([dialled, asked, punched])
  }

  /** Greets the connection, if it comes. A failure leaves the relay in use. */
  private async adopt (connecting: Promise<Connection>): Promise<void> {
    await connecting.then(async connection => this.parts.member.gate.greet(connection)).catch(() => {})
  }
}
