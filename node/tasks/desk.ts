import { waitUpTo } from '../../protocols/clock.ts'
import { toFailure } from '../../protocols/failure.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { announce } from './announcements.ts'
import { countUnfinished, prune } from './housekeeping.ts'
import { Pump } from './pump.ts'
import { Sender } from './sending/sender.ts'
import { Reporter } from './working/reporter.ts'
import { Worker } from './working/worker.ts'
import type { SenderParts } from './sending/sender.ts'
import type { Store } from './store/store.ts'
import type { WorkerParts } from './working/worker.ts'
import type { Failure } from '../../protocols/failure.ts'

/** How many unfinished tasks an outbox or an inbox may hold. It is counted at each sweep, so it may be passed for that long. */
const MAX_UNFINISHED = 10_000_000
/** How long a task waits for its capability to be provided, before it is given back. */
const PROVIDE_PATIENCE = 10 * MINUTE
const WARN_EVERY = 10 * SECOND

export type DeskParts = Omit<SenderParts & WorkerParts, 'failed'> & { onDisk: boolean }

/** One store, and all that works on it. An agent has up to two: on disk, and in memory for the low tiers. */
export class Desk {
  readonly store: Store
  readonly sender: Sender
  readonly worker: Worker
  private readonly reporter: Reporter
  private readonly sweeper: Pump
  private unfinished = { sent: 0, received: 0 }
  private handedBackAt: number
  private warnedAt = -Infinity

  constructor (private readonly parts: DeskParts) {
    const { store, clock, events, onDisk } = parts
    const failed = (err: unknown): void => { this.warn(toFailure(err, 'UNAVAILABLE')) }
    this.store = store
    this.sender = new Sender({ ...parts, failed })
    this.worker = new Worker({ ...parts, failed })
    this.reporter = new Reporter({ ...parts, failed, mails: onDisk })
    this.sweeper = new Pump(clock, async () => this.sweep(), failed)
    this.handedBackAt = clock.monotonic()
    store.onCommit = tx => {
      this.sender.committed(tx)
      this.worker.committed(tx)
      this.reporter.committed(tx)
      announce(tx, events)
    }
  }

  async start (): Promise<void> {
    await this.worker.start()
    this.sender.start()
    this.reporter.wake()
    this.sweeper.wake()
  }

  /** Why one side takes no new task, if it is full. */
  refusal (side: 'sent' | 'received'): Failure | undefined {
    if (this.unfinished[side] < MAX_UNFINISHED) { return undefined }
    this.parts.events.refuse('unfinished tasks')
    return { code: 'OVERLOADED', message: `"${this.parts.name}" has ${side} ${MAX_UNFINISHED} tasks that are not finished, and takes no more until some are.` }
  }

  /** Lets running tasks end, hands over what it can within `patience`, and says what is left. */
  async stop (patience: number): Promise<void> {
    const { parts: { clock, events, name, onDisk }, store, sender, worker, reporter } = this
    this.sweeper.stop()
    await worker.drain()
    await waitUpTo(clock, patience, Promise.all([sender.flush(), reporter.flush()]))
    sender.stop()
    reporter.stop()
    const { sent, received } = await store.run(countUnfinished, { synced: false }).catch(() => this.unfinished)
    if (sent + received > 0 && !store.driver.shared) {
      const fate = onDisk ? `They go on when an agent starts in ${store.driver.label} again.` : 'They were in memory, and are lost.'
      events.emit('warning', { code: 'STOPPED', message: `"${name}" stopped with unfinished tasks: ${sent} sent and ${received} received. ${fate}` })
    }
    await store.close()
  }

  private async sweep (): Promise<number> {
    const { parts: { clock, onDisk }, store } = this
    if (await store.run(tx => prune(tx, onDisk), { synced: false })) { return 0 }
    this.unfinished = await store.run(countUnfinished, { synced: false })
    if (clock.monotonic() - this.handedBackAt >= PROVIDE_PATIENCE) {
      this.handedBackAt = clock.monotonic()
      await this.worker.handBack()
    }
    return onDisk ? MINUTE : 5 * SECOND
  }

  private warn ({ code, message }: Failure): void {
    const { clock, events } = this.parts
    if (code === 'STOPPED') { return }
    if (code === 'OVERLOADED') { events.refuse('task storage') }
    if (clock.monotonic() - this.warnedAt < WARN_EVERY) { return }
    this.warnedAt = clock.monotonic()
    events.emit('warning', { code, message })
  }
}
