import { waitUpTo } from '../../protocols/clock.ts'
import { MiB, SECOND } from '../../protocols/limits.ts'
import type { Feed } from './feed.ts'
import type { Follower, Receipt } from './follower.ts'
import type { BroadcastResult } from './interface.ts'
import type { Named } from './listing.ts'
import type { Clock } from '../../protocols/clock.ts'

/** How long subscribers have to confirm so many bytes. */
export function patienceFor (bytes: number): number {
  return 5 * SECOND + Math.floor(bytes / MiB) * SECOND
}

/** Waits for subscribers to confirm all that their feeds hold at this moment. */
export class Confirmation {
  private readonly receipts = new Map<Follower, Receipt>()
  private readonly cancels: Array<() => void> = []
  private readonly settled: Array<Promise<void>> = []

  constructor (feeds: Iterable<Feed>, urgent: boolean) {
    for (const { followers, history } of feeds) {
      for (const follower of followers) {
        if (follower.done >= history.head) { continue }
        this.receipts.set(follower, 'missing')
        this.settled.push(new Promise(resolve => {
          this.cancels.push(follower.expect(history.head, urgent, receipt => {
            this.receipts.set(follower, receipt)
            resolve()
          }))
        }))
      }
    }
  }

  /** Grows while messages are being confirmed. */
  get progress (): number {
    return [...this.receipts.keys()].reduce((sum, { done }) => sum + done, 0)
  }

  /** Resolves to whether all had answered in time, and before `cutShort` resolved. */
  async wait (clock: Clock, ms: number, ...cutShort: Array<Promise<void>>): Promise<boolean> {
    let isComplete = false
    await waitUpTo(clock, ms, Promise.race([Promise.all(this.settled).then(() => { isComplete = true }), ...cutShort]))
    return isComplete
  }

  /** Stops waiting. Those of the `expected` that have not confirmed are missing, and so are those that `left` their subscription, if `all` count. */
  close (expected: Named[] = [], all = false): BroadcastResult {
    for (const cancel of this.cancels) { cancel() }
    const [confirmed, missing] = [new Map<string, string>(), new Map(expected.map(({ id, name }) => [id, name]))]
    const having = (wanted: Receipt): Named[] => [...this.receipts].filter(([, receipt]) => receipt === wanted).map(([{ subscriber }]) => subscriber.credential)
    for (const { id } of all ? [] : having('ended')) { missing.delete(id) }
    for (const { id, name } of having('missing')) { missing.set(id, name) }
    for (const { id, name } of having('confirmed')) {
      confirmed.set(id, name)
      missing.delete(id)
    }
    return { confirmed: [...confirmed.values()].sort(), missing: [...missing.values()].sort() }
  }
}
