import { digest } from '../digest.ts'
import { READY } from './inbox.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Received, Sender } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

/** No capability's name has one. */
const MARK = ' '

/** A sender's own part of a queue. Replicas with a fixed name are one sender, as they are to a quota. */
export function queueOf (work: string, { id, name, named, tenant }: Sender): string {
  return work + MARK + (named ? digest(tenant, name) : id)
}

/** Which senders' queues may hold tasks that are ready, and whose turn it is, so that one's backlog holds up no other. */
export class Turns {
  /** For each kind of work, its senders' queues with when each is next due. The one whose turn is next comes first. */
  private readonly queues = new Map<string, Map<string, number>>()
  private listedAt = -Infinity

  constructor (private readonly clock: Clock, private readonly listEvery: number) {}

  /** A queue may hold a task that is due by then. */
  note ({ queue, due }: Pick<Received, 'queue' | 'due'>): void {
    if (!queue.startsWith(READY)) { return }
    const work = queue.slice(0, queue.lastIndexOf(MARK))
    const senders = this.queues.get(work) ?? new Map<string, number>()
    this.queues.set(work, senders.set(queue, Math.min(due, senders.get(queue) ?? Infinity)))
  }

  /** Only the store knows what an earlier run of the agent left, what other replicas took in, and which unserved queues have emptied. */
  * survey (tx: Tx): Sql {
    for (const task of tx.inbox.changed) { this.note(task) }
    if (this.clock.monotonic() - this.listedAt < this.listEvery) { return }
    const filled = new Set(yield * tx.inbox.queues(READY))
    for (const queue of filled) { this.note({ queue, due: 0 }) }
    tx.afterCommit(() => {
      this.listedAt = this.clock.monotonic()
      for (const [work, senders] of this.queues) {
        for (const queue of senders.keys()) { if (!filled.has(queue)) { this.served(work, queue, Infinity) } }
      }
    })
  }

  of (work: string): Iterable<[queue: string, due: number]> {
    return this.queues.get(work) ?? []
  }

  /** It has had its turn, and has more at `next`. */
  served (work: string, queue: string, next: number): void {
    const senders = this.queues.get(work)
    senders?.delete(queue)
    if (next !== Infinity) { senders?.set(queue, next) }
    if (senders?.size === 0) { this.queues.delete(work) }
  }
}
