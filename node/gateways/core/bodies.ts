import { MiB } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { Inbound } from './visit.ts'
import type { Events } from '../../../protocols/events.ts'

/** Of all the bodies that are arriving at one time. */
const MAX_ARRIVING = 512 * MiB
const EMPTY = new Uint8Array()

/** Reads the bodies of requests, within a limit for each and another for all. */
export class Bodies {
  private arriving = 0

  constructor (private readonly limit: number, private readonly events: Events) {}

  /** One that declares too great a length is refused unread. */
  async read (inbound: Inbound): Promise<Uint8Array> {
    if (inbound.method === 'GET' || inbound.method === 'HEAD') { return EMPTY }
    this.check(Number(inbound.header('content-length') ?? 0))
    const pieces: Uint8Array[] = []
    let length = 0
    try {
      await inbound.read(piece => {
        length += piece.length
        this.arriving += piece.length
        this.check(length)
        pieces.push(piece)
      })
    } finally {
      this.arriving -= length
    }
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces, length)
  }

  private check (length: number): void {
    if (length > this.limit) {
      this.events.refuse('gateway body')
      throw new ReachError('TOO_LARGE', `a request's body may take at most ${this.limit.toLocaleString('en')} bytes at this gateway.`)
    }
    if (this.arriving > MAX_ARRIVING) {
      this.events.refuse('gateway bodies')
      throw new ReachError('OVERLOADED', `the gateway is receiving ${MAX_ARRIVING / MiB} MiB of requests at once. Try again shortly.`)
    }
  }
}
