import { SECOND } from '../../protocols/limits.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

/** As many as a slow core finishes well within the dial timeout. Any more, and all of them would miss it. */
const HANDSHAKES = 64
/** A handshake that takes longer is waiting on its peer, and gives up its turn. */
const TURN = SECOND
/** A dialler that has waited this long has too little of its timeout left. */
const LONGEST_WAIT = 1.5 * SECOND
const MAX_WAITING = 1024
const MAX_UNFINISHED = 2048

/** Paces inbound handshakes, so that when every member comes back at once some get in each second, rather than none. */
export class Intake {
  private open = 0
  private readonly unfinished = new Set<MultiaddrConnection>()
  private readonly turns = new Map<MultiaddrConnection, Timer>()
  private readonly waiting = new Map<MultiaddrConnection, { timer: Timer, settle(admitted: boolean): void }>()

  constructor (private readonly clock: Clock, private readonly maxConnections: number) {}

  /** Resolves to whether the handshake may start. */
  async admit (connection: MultiaddrConnection): Promise<boolean> {
    if (connection.status !== 'open' || this.open >= this.maxConnections || this.waiting.size >= MAX_WAITING || this.unfinished.size >= MAX_UNFINISHED) { return false }
    this.open++
    this.unfinished.add(connection)
    connection.addEventListener('close', () => {
      this.open--
      this.finished(connection)
    }, { once: true })
    return new Promise(resolve => {
      this.waiting.set(connection, { settle: resolve, timer: this.clock.after(LONGEST_WAIT, () => { this.settle(connection, false) }) })
      this.next()
    })
  }

  finished (connection: MultiaddrConnection): void {
    this.unfinished.delete(connection)
    this.settle(connection, false)
    this.endTurn(connection)
  }

  private settle (connection: MultiaddrConnection, admitted: boolean): void {
    const waiter = this.waiting.get(connection)
    this.waiting.delete(connection)
    waiter?.timer.cancel()
    waiter?.settle(admitted)
  }

  private endTurn (connection: MultiaddrConnection): void {
    this.turns.get(connection)?.cancel()
    if (this.turns.delete(connection)) { this.next() }
  }

  private next (): void {
    for (const connection of this.waiting.keys()) {
      if (this.turns.size >= HANDSHAKES) { return }
      this.turns.set(connection, this.clock.after(TURN, () => { this.endTurn(connection) }))
      this.settle(connection, true)
    }
  }
}
