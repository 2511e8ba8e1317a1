import { MINUTE, MiB } from '../../protocols/limits.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'

const MAX_BYTES = 256 * MiB
const KEEP = 2 * MINUTE

/** The sealed pieces of large bodies that this agent can hand to others, by hash. The oldest go first. */
export class Shelf<Note> {
  private readonly pieces = new Map<string, { piece: Buffer, until: number, note?: Note }>()
  private bytes = 0
  private timer?: Timer

  constructor (private readonly clock: Clock) {}

  get (hash: string): { piece: Buffer, note?: Note } | undefined {
    return this.pieces.get(hash)
  }

  put (hash: string, piece: Buffer, note?: Note): void {
    if (this.pieces.has(hash)) { return }
    this.pieces.set(hash, { piece, note, until: this.clock.monotonic() + KEEP })
    this.bytes += piece.length
    this.tidy()
  }

  clear (): void {
    this.timer?.cancel()
    this.pieces.clear()
  }

  private tidy (): void {
    const now = this.clock.monotonic()
    for (const [hash, { piece, until }] of this.pieces) {
      if (this.bytes <= MAX_BYTES && until > now) {
        this.timer ??= this.clock.after(until - now, () => {
          this.timer = undefined
          this.tidy()
        })
        return
      }
      this.pieces.delete(hash)
      this.bytes -= piece.length
    }
  }
}
