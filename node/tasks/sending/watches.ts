import { raceSignal } from 'race-signal'
import { ReachError } from '../../../protocols/reach-error.ts'
import { hasEnded } from '../../../protocols/task.ts'
import { Pump } from '../pump.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Sent } from '../store/records.ts'
import type { Store } from '../store/store.ts'

/** How often a shared store is read for what other replicas have heard. */
const POLL = 250
const RECENT = 1024

/** The latest record of a task that somebody holds a handle to. */
export interface Watch {
  task: Sent
  changed?: PromiseWithResolvers<void>
}

/** Keeps handles up to date. A handle that its owner has dropped costs nothing, however long its task waits. */
export class Watches {
  /** Weak references are dear, so only watches that outlast many others are held by one. */
  private readonly recent = new Map<string, Watch>()
  private readonly older = new Map<string, WeakRef<Watch>>()
  private readonly awaited = new Set<Watch>()
  private readonly dropped = new FinalizationRegistry<string>(id => { if (this.older.get(id)?.deref() === undefined) { this.older.delete(id) } })
  private readonly poll?: Pump
  private isPolling = false
  private stopped?: ReachError

  constructor (private readonly store: Store, clock: Clock, failed: (err: unknown) => void) {
    if (store.driver.shared) { this.poll = new Pump(clock, async () => this.read(), failed) }
  }

  open (task: Sent): Watch {
    const known = this.find(task.id)
    if (known !== undefined) { return Object.assign(known, { task }) }
    const watch = { task, changed: undefined }
    if (this.recent.size === RECENT) { this.age() }
    this.recent.set(task.id, watch)
    return watch
  }

  update (task: Sent): void {
    const watch = this.find(task.id)
    if (watch === undefined || task.count <= watch.task.count) { return }
    watch.task = task
    watch.changed?.resolve()
    watch.changed = undefined
    this.awaited.delete(watch)
    if (task.state === 'succeeded') { this.recent.delete(task.id) }
  }

  /** Resolves when the task has more events. */
  next (watch: Watch, signal?: AbortSignal): Promise<void> {
    if (this.stopped !== undefined) { return Promise.reject(this.stopped) }
    const { promise } = watch.changed ??= Promise.withResolvers<void>()
    this.awaited.add(watch)
    if (!this.isPolling) { this.poll?.wake() }
    if (signal === undefined) { return promise }
    return raceSignal(promise, signal, { translateError: () => new ReachError('CANCELLED', `the wait for task ${watch.task.id} was cancelled. The task goes on.`, { cause: signal.reason }) })
  }

  stop (): void {
    this.stopped = new ReachError('STOPPED', 'this agent has stopped before the task ended. A durable task goes on: task(id) finds it after a restart.')
    this.poll?.stop()
    for (const { changed } of this.awaited) {
      changed?.promise.catch(() => {})
      changed?.reject(this.stopped)
    }
    this.awaited.clear()
  }

  private find (id: string): Watch | undefined {
    return this.recent.get(id) ?? this.older.get(id)?.deref()
  }

  private age (): void {
    for (const [id, watch] of this.recent) {
      this.older.set(id, new WeakRef(watch))
      this.dropped.register(watch, id)
    }
    this.recent.clear()
  }

  private async read (): Promise<number> {
    const ids = [...this.awaited].filter(({ task }) => !hasEnded(task.state)).map(({ task }) => task.id)
    this.isPolling = true
    const tasks = await this.store.run(function * ({ outbox }) {
      const found = []
      for (const id of ids) { found.push(yield * outbox.get(id)) }
      return found
    }, { synced: false, outbox: ids })
    for (const task of tasks) { if (task !== undefined) { this.update(task) } }
    this.isPolling = ids.length > 0 || this.awaited.size > 0
    return this.isPolling ? Math.max(POLL, ids.length / 4) : Infinity
  }
}
