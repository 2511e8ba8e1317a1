import type { Random } from '../../protocols/random.ts'

const LENGTH = 32
const POOL = 128

/** W3C trace ids, drawn many at a time, since asking for randomness costs more than a call. */
export class TraceIds {
  private pool = ''
  private at = 0

  constructor (private readonly random: Random) {}

  next (): string {
    if (this.at === this.pool.length) {
      this.pool = this.random.bytes(POOL * LENGTH / 2).toString('hex')
      this.at = 0
    }
    this.at += LENGTH
    return this.pool.slice(this.at - LENGTH, this.at)
  }
}
