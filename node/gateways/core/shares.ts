import { ReachError } from '../../../protocols/reach-error.ts'
import type { Caller } from './caller.ts'
import type { Events } from '../../../protocols/events.ts'

export type Holder = Pick<Caller, 'id' | 'name' | 'isNarrow'>

/** A bound that all callers draw on. One with narrower rights may hold no more than it leaves free, so it cannot shut the others out. */
export class Shares {
  private free: number
  private readonly held = new Map<string, number>()

  /** `what` is what is counted, in the plural. */
  constructor (private readonly limit: number, private readonly what: string, private readonly bound: string, private readonly events: Events) {
    this.free = limit
  }

  take (caller: Holder, amount = 1): void {
    const held = caller.isNarrow ? (this.held.get(caller.id) ?? 0) + amount : 0
    if (held > this.free - amount) {
      this.events.refuse(this.bound)
      const problem = amount > this.free ? 'the gateway is at its limit of' : `the caller "${caller.name}" has its share of the gateway's`
      throw new ReachError('OVERLOADED', `${problem} ${this.limit.toLocaleString('en')} ${this.what}. Try again once some have ended.`)
    }
    this.free -= amount
    if (held > 0) { this.held.set(caller.id, held) }
  }

  give (caller: Holder, amount = 1): void {
    this.free += amount
    if (!caller.isNarrow) { return }
    const held = (this.held.get(caller.id) ?? 0) - amount
    if (held > 0) { this.held.set(caller.id, held) } else { this.held.delete(caller.id) }
  }
}
