import { toFailure } from '../../../protocols/failure.ts'
import { quote } from '../../../protocols/field-path.ts'
import { MINUTE, MiB, SECOND } from '../../../protocols/limits.ts'
import { decode } from '../../../protocols/value/codec.ts'
import { digest } from '../digest.ts'
import { Pump } from '../pump.ts'
import { LONGEST_RETRY } from '../waits.ts'
import { Attempt } from './attempt.ts'
import { Attempts } from './attempts.ts'
import { READY, RUNNING } from './inbox.ts'
import { take } from './intake.ts'
import { claim, handBack, reap } from './runs.ts'
import { Turns, queueOf } from './turns.ts'
import type { AttemptsParts } from './attempts.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Credential } from '../../../protocols/membership/credential.ts'
import type { Parcel, TaskOffer } from '../../../protocols/task.ts'
import type { Provision } from '../../providing/execution.ts'
import type { Provider } from '../../providing/provider.ts'
import type { Received, Sender } from '../store/records.ts'
import type { Sql } from '../store/sql.ts'
import type { Tx } from '../store/store.ts'

/** How many of a capability's tasks run at once, if it sets no `concurrency`. */
const DEFAULT_CONCURRENCY = 256
const MAX_RUNNING_BYTES = 256 * MiB
const PAGE = 256
const SHARED_POLL = 250
const RENEW_EVERY = 5 * SECOND

export interface WorkerParts extends AttemptsParts {
  /** This agent's peer id and name. */
  id: string
  name: string
  provider: Provider
}

/** In a shared store, a task whose sender chose among providers waits for one that is like the chosen. */
function pickyQueue (capability: string, { terms: { version, attributes } }: Provision): string {
  return `${READY}${capability}/${digest(version, attributes)}`
}

/** The providing half of one store: it takes offers in, and runs what is ready through the provider's pipeline. */
export class Worker {
  /** The id by which senders know the store. */
  readonly storeId: string
  private readonly attempts: Attempts
  private readonly pump: Pump
  private readonly load = new Map<string, number>()
  private readonly turns: Turns
  private bytes = 0
  private renewedAt = 0
  private recovered = false
  private closed = false

  constructor (private readonly parts: WorkerParts) {
    this.storeId = parts.store.driver.shared ? parts.store.names.id : parts.id
    this.turns = new Turns(parts.clock, parts.store.driver.shared ? SHARED_POLL / 2 : MINUTE)
    this.pump = new Pump(parts.clock, async () => this.step(), parts.failed)
    this.attempts = new Attempts(parts, ({ arrival, size }) => {
      this.count(arrival.capability, -1, -size)
      this.pump.wake()
    })
  }

  /** A full disk must not keep the agent from starting, and serving calls, so the pump recovers, and tries until it has. */
  async start (): Promise<void> {
    this.wake()
    await this.pump.rested()
  }

  wake (): void {
    this.pump.wake()
  }

  /** Resolves once the offers are stored. `refusal` turns away those that are new. */
  async take (offers: TaskOffer[], { id, kind, name, named, tenant, roles }: Credential, byMail: boolean, refusal?: Failure): Promise<void> {
    const { store, events } = this.parts
    const from = { id, kind, name, named, tenant, roles }
    const arrival = { from, byMail, store: this.storeId, queueFor: (parcel: Parcel) => refusal ?? this.queueFor(parcel, from, byMail) }
    const taken = store.run(function * (tx) {
      for (const offer of offers) {
        if (!(yield * take(tx, offer, arrival))) { tx.afterCommit(() => { events.refuse('task offer', id) }) }
      }
    }, { inbox: offers.flatMap(({ id, after }) => after === undefined ? [id] : [id, after[0]]) })
    this.pump.wake()
    return taken
  }

  committed ({ inbox }: Tx): void {
    for (const task of inbox.changed) {
      this.turns.note(task)
      if (task.queue !== RUNNING) { this.attempts.take(task.id) }
      if (task.queue.startsWith(READY)) { this.pump.wake() }
    }
  }

  /** Gives back the unstarted tasks of capabilities that this agent does not provide. Other replicas take those in a shared store. */
  async handBack (): Promise<void> {
    const { store, provider, name } = this.parts
    const why: Failure = { code: 'UNAVAILABLE', message: `"${name}" ${this.closed ? 'stopped' : 'no longer provides it,'} and gave the task back unstarted.` }
    if (!store.driver.shared) { await store.run(tx => handBack(tx, why, capability => provider.provisions.has(capability))) }
  }

  /** The policy has changed. What this agent may no longer provide goes back, and what may no longer run is cut off. */
  async review (): Promise<void> {
    const { store, provider: { guard }, name } = this.parts
    guard.review([...this.attempts.running.values()])
    await store.run(tx => handBack(tx, { code: 'UNAVAILABLE', message: `"${name}" may no longer provide it, and gave the task back unstarted.` }, capability => guard.barred(capability) === undefined))
  }

  /** Takes on nothing more, and resolves once what is running has ended and is stored. */
  async drain (): Promise<void> {
    this.closed = true
    await this.handBack().catch(this.parts.failed)
    await this.pump.rested()
    await this.attempts.idle()
    this.pump.stop()
    await this.attempts.stop()
  }

  /** Cuts off what is running, to be tried again. */
  interrupt (): void {
    for (const attempt of [...this.attempts.running.values()]) {
      attempt.abort({ code: 'OUTCOME_UNKNOWN', message: `the provider stopped while "${attempt.arrival.capability}" was running.`, retryable: true }, 'lost')
    }
  }

  /**
   * A letter may be read before the agent has got to `provide`, so its task waits. The policy is asked here as well as
   * in the pipeline, which a task that repeats a key never reaches.
   */
  private queueFor (parcel: Parcel, from: Sender, byMail: boolean): string | Failure {
    const { provider, store, name } = this.parts
    const { capability, picky } = parcel
    const forbidden = provider.guard.screen(parcel, from)
    if (forbidden !== undefined) { return forbidden }
    const provision = provider.provisions.get(capability)
    if (provision === undefined) { return byMail && !this.closed && !(picky === true && store.driver.shared) ? queueOf(READY + capability, from) : { code: 'NO_PROVIDER', message: `"${name}" does not provide ${quote(capability)} now.` } }
    return queueOf(picky === true && store.driver.shared ? pickyQueue(capability, provision) : READY + capability, from)
  }

  /** What this agent was running when it died need not wait for its lease to end. */
  private async recover (): Promise<void> {
    const { store, id } = this.parts
    await store.run(function * (tx) {
      yield * tx.inbox.endLongWaits(READY, LONGEST_RETRY)
      for (const task of yield * tx.inbox.where('queue = ?', RUNNING)) { if (task.holder === id) { yield * reap(tx, task) } }
    })
    this.recovered = true
  }

  private async step (): Promise<number> {
    const { store, clock, provider } = this.parts
    const { shared } = store.driver
    if (!this.recovered) { await this.recover() }
    if (shared && clock.monotonic() - this.renewedAt >= RENEW_EVERY) {
      this.renewedAt = clock.monotonic()
      for (const attempt of this.attempts.running.values()) { void this.attempts.save(attempt) }
    }
    if (provider.provisions.size === 0) { return shared && this.attempts.running.size > 0 ? SHARED_POLL : Infinity }
    const { claimed, wait } = await store.run(tx => this.claim(tx), { last: true })
    for (const { task, parcel, provision } of claimed) { this.run(task, decode(parcel) as Parcel, provision) }
    return Math.min(wait, shared ? SHARED_POLL : Infinity)
  }

  private * claim (tx: Tx): Sql<{ claimed: Array<{ task: Received, parcel: Uint8Array, provision: Provision }>, wait: number }> {
    const { store: { driver: { shared } }, provider, id } = this.parts
    if (shared) { for (const task of (yield * tx.inbox.due(RUNNING, PAGE)).tasks) { yield * reap(tx, task) } }
    const claimed = []
    let [next, bytes] = [Infinity, MAX_RUNNING_BYTES - this.bytes]
    yield * this.turns.survey(tx)
    for (const [capability, provision] of provider.provisions) {
      const { concurrency, reliability = 'durable' } = provision.terms
      let room = (concurrency === Infinity ? DEFAULT_CONCURRENCY : concurrency) - (this.load.get(capability) ?? 0)
      for (const work of shared ? [pickyQueue(capability, provision), READY + capability] : [READY + capability]) {
        for (const [queue, at] of this.turns.of(work)) {
          if (room <= 0 || bytes <= 0) { break }
          const due = at > tx.now ? { tasks: [], next: at } : yield * claim(tx, queue, { tasks: Math.min(room, PAGE), bytes }, { holder: id, reliability })
          if (at <= tx.now) { tx.afterCommit(() => { this.turns.served(work, queue, due.next) }) }
          for (const one of due.tasks) {
            claimed.push({ ...one, provision })
            bytes -= one.task.size
          }
          room -= due.tasks.length
          if (room > 0) { next = Math.min(next, due.next) }
        }
      }
    }
    return { claimed, wait: next - tx.now }
  }

  private run (task: Received, parcel: Parcel, { terms }: Provision): void {
    const attempt = new Attempt(this.attempts, task, parcel, terms)
    this.count(task.capability, 1, task.size)
    this.attempts.add(attempt)
    let input: unknown
    try {
      input = decode(parcel.input)
    } catch (err) {
      attempt.refuse(toFailure(err, 'INVALID_INPUT'))
      return
    }
    this.parts.provider.serve(attempt, input)
  }

  private count (capability: string, tasks: number, bytes: number): void {
    const load = (this.load.get(capability) ?? 0) + tasks
    if (load === 0) { this.load.delete(capability) } else { this.load.set(capability, load) }
    this.bytes += bytes
  }
}
