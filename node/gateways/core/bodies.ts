import { MiB } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { Shares } from './shares.ts'
import type { Holder } from './shares.ts'
import type { Inbound } from './visit.ts'
import type { Events } from '../../../protocols/events.ts'

/** Of all the bodies that are arriving at one time. */
const MAX_ARRIVING = 512 * MiB
const EMPTY = new Uint8Array()

/** Reads the bodies of requests, within a limit for each and another for all. */
export class Bodies {
  private readonly arriving: Shares

  constructor (private readonly limit: number, private readonly events: Events) {
    this.arriving = new Shares(MAX_ARRIVING, 'bytes of arriving bodies', 'gateway bodies', events)
  }

  /** One that declares too great a length is refused unread. */
  async read (inbound: Inbound, caller: Holder): Promise<Uint8Array> {
    if (inbound.method === 'GET' || inbound.method === 'HEAD') { return EMPTY }
    this.check(Number(inbound.header('content-length') ?? 0))
    const pieces: Uint8Array[] = []
    let length = 0
    try {
      await inbound.read(piece => {
        this.check(length + piece.length)
        this.arriving.take(caller, piece.length)
        length += piece.length
        pieces.push(piece)
      })
    } finally {
      this.arriving.give(caller, length)
    }
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces, length)
  }

  private check (length: number): void {
    if (length > this.limit) {
      this.events.refuse('gateway body')
      throw new ReachError('TOO_LARGE', `a request's body may take at most ${this.limit.toLocaleString('en')} bytes at this gateway.`)
    }
  }
}
