import { createHash } from 'node:crypto'
import type { Random } from '../protocols/random.ts'

/** Random choices that follow from the seed. */
export interface Dice extends Random {
  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number
  pick<Item>(items: readonly Item[]): Item
}

/** The sfc32 generator. Each user has a stream of its own, so that one's draws never shift another's. */
export class SeededRandom implements Dice {
  private readonly state: Int32Array

  constructor (seed: number, stream: string) {
    const digest = createHash('sha256').update(`${seed}/${stream}`).digest()
    this.state = Int32Array.from([0, 4, 8, 12], at => digest.readInt32LE(at))
  }

  fraction (): number {
    return this.word() / 2 ** 32
  }

  bytes (length: number): Buffer {
    const bytes = Buffer.alloc(length)
    for (let at = 0; at < length; at++) { bytes[at] = this.word() }
    return bytes
  }

  between (least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1))
  }

  pick<Item> (items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)]
  }

  private word (): number {
    const { state } = this
    const word = (state[0] + state[1] + state[3]++) | 0
    state[0] = state[1] ^ (state[1] >>> 9)
    state[1] = state[2] + (state[2] << 3)
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + word
    return word >>> 0
  }
}
