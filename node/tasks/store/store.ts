import { ReachError, codeOf } from '../../../protocols/reach-error.ts'
import { Ledger } from './ledger.ts'
import { RECEIVED_PACKING, SENT_PACKING } from './packing.ts'
import { migrate } from './schema.ts'
import type { Received, Sent } from './records.ts'
import type { StoreNames } from './schema.ts'
import type { Driver, Sql } from './sql.ts'
import type { Random } from '../../../protocols/random.ts'

/** A longer transaction would hold up the event loop, or the other replicas. */
const LARGEST_GROUP = 512

export interface Tx {
  /** The store's time. */
  now: number
  outbox: Ledger<Sent>
  inbox: Ledger<Received>
  /** Critical tasks that have now failed as often as would make another a dead letter. */
  stuck: Received[]
  /** Called once the transaction has committed, if it does. */
  afterCommit(effect: () => void): void
}

/** Store logic may be rolled back and run again, so it changes nothing but the store. */
export type Step<Result = void> = (tx: Tx) => Sql<Result>

export interface StepOptions {
  /** False if losing it in a power cut would only cost time. Default: true. */
  synced?: boolean
  /** Whether to run after the others of its group, to see what they did. */
  last?: boolean
  /** The tasks that it will get, which are read together with those of the whole group. */
  outbox?: string[]
  inbox?: string[]
}

interface Job extends StepOptions {
  step: Step<unknown>
  resolve(result: unknown): void
  reject(err: unknown): void
}

/** Commits in groups: all the steps that come in one turn of the event loop, or during a commit, share one transaction and one sync. */
export class Store {
  /** Told of each transaction that has committed. */
  onCommit?: (tx: Tx) => void
  private waiting: Job[] = []
  private flushing?: Promise<void>
  private closed = false

  static async open (driver: Driver, random: Random): Promise<Store> {
    const fresh = { id: random.bytes(12).toString('hex'), salt: random.bytes(16).toString('hex') }
    try {
      return new Store(driver, await driver.transact(true, () => migrate(driver, fresh)))
    } catch (err) {
      await driver.close()
      throw err
    }
  }

  private constructor (readonly driver: Driver, readonly names: StoreNames) {}

  /** Resolves once the step has committed. */
  run<Result> (step: Step<Result>, { synced, last, outbox, inbox }: StepOptions = {}): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.closed) { throw new ReachError('STOPPED', 'this agent has stopped. Its unfinished tasks go on when it starts again.') }
      this.waiting.push({ step, synced, last, outbox, inbox, resolve, reject })
      this.flushing ??= this.flush()
    })
  }

  async close (): Promise<void> {
    this.closed = true
    await this.flushing
    await this.driver.close()
  }

  private async flush (): Promise<void> {
    do {
      await new Promise(resolve => { setImmediate(resolve) })
      const group = this.waiting.splice(0, LARGEST_GROUP)
      await this.commit([...group.filter(({ last }) => last !== true), ...group.filter(({ last }) => last === true)])
    } while (this.waiting.length > 0)
    this.flushing = undefined
  }

  private async commit (jobs: Job[]): Promise<void> {
    const effects: Array<() => void> = []
    const results: unknown[] = []
    let committed: Tx
    try {
      committed = await this.driver.transact(jobs.some(({ synced }) => synced !== false), function * (now) {
        const tx: Tx = { now, outbox: new Ledger('reach_outbox', SENT_PACKING, now), inbox: new Ledger('reach_inbox', RECEIVED_PACKING, now), stuck: [], afterCommit: effect => { effects.push(effect) } }
        yield * tx.outbox.load(jobs.flatMap(({ outbox = [] }) => outbox))
        yield * tx.inbox.load(jobs.flatMap(({ inbox = [] }) => inbox))
        for (const { step } of jobs) { results.push(yield * step(tx)) }
        yield * tx.outbox.save()
        yield * tx.inbox.save()
        return tx
      })
    } catch (err) {
      return this.recover(jobs, err)
    }
    this.onCommit?.(committed)
    for (const effect of effects) { effect() }
    jobs.forEach((job, index) => { job.resolve(results[index]) })
  }

  /** One step's fault must not fail the others, so the group is halved until it is found. A step's own fault is `INVALID_INPUT`. */
  private async recover (jobs: Job[], err: unknown): Promise<void> {
    if (jobs.length === 1 || (this.driver.shared && codeOf(err) !== 'INVALID_INPUT')) {
      for (const job of jobs) { job.reject(err) }
      return
    }
    await this.commit(jobs.slice(0, jobs.length >> 1))
    await this.commit(jobs.slice(jobs.length >> 1))
  }
}
