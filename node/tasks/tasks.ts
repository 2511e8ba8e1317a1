import { z } from 'zod'
import { MiB, SECOND } from '../../protocols/limits.ts'
import { RING } from '../../protocols/mailbox.ts'
import { ReachError, codeOf, messageOf } from '../../protocols/reach-error.ts'
import { NO_STORE, OPERATE, POST, isOnDisk } from '../../protocols/task.ts'
import { OTHER } from '../telemetry/tallies.ts'
import { Control } from './control.ts'
import { Courier } from './courier.ts'
import { Desk } from './desk.ts'
import { unknownTask } from './sending/handle.ts'
import { Submissions } from './sending/submissions.ts'
import { HAS_STORE } from './store/schema.ts'
import { userStatement } from './store/sql.ts'
import { SqliteDriver } from './store/sqlite-driver.ts'
import { Store } from './store/store.ts'
import type { Row, SubmitOptions, Task } from './interface.ts'
import type { Driver, UserStatement } from './store/sql.ts'
import type { Step, StepOptions } from './store/store.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Post } from '../../protocols/task.ts'
import type { CallContext } from '../calling/call-context.ts'
import type { Origin } from '../calling/verbs.ts'
import type { Discovery } from '../discovery/discovery.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'
import type { Provider } from '../providing/provider.ts'
import type { Adapters } from '../routing/adapters.ts'
import type { Sessions } from '../sessions/sessions.ts'
import type { Tracer } from '../telemetry/tracer.ts'

const MEMORY_BYTES = 512 * MiB
/** How long a stopping agent goes on handing tasks and results over: at most, and however short its grace. */
const [LONGEST_FAREWELL, SHORTEST_FAREWELL] = [10 * SECOND, SECOND / 2]

/** An `@` past the host is the end of a password that holds a `/` or a `#`, and messages would show it as the store's place. */
function isStoreUrl (url: string): boolean {
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url)) { return false }
  const { pathname, hash } = new URL(url)
  return !(pathname + hash).includes('@')
}

export const storeSetting = z.string().refine(isStoreUrl, 'must be a URL such as postgres://user:password@host/database, with the password percent-encoded')

export interface TasksParts {
  tracer: Tracer
  platform: Platform
  events: Events
  identity: Identity
  member: Member
  discovery: Discovery
  sessions: Sessions
  adapters: Adapters
  provider(): Provider
  /** A PostgreSQL URL. */
  store?: string
}

/** An agent's tasks. No store is opened, and no timer runs, until one is needed. */
export class Tasks {
  readonly control: Control
  /** What the card says of the store. Undefined for the agent's own folder, which goes by its peer id. */
  storeId?: string
  private readonly desks = new Map<boolean, Promise<Desk>>()
  private readonly courier: Courier
  private readonly submissions: Submissions
  private readonly graces: Timer[] = []
  private readonly hadStore: boolean
  private farewell = LONGEST_FAREWELL
  private stopped = false

  constructor (private readonly parts: TasksParts) {
    const { platform, events, identity, member, discovery } = parts
    const { clock, random } = platform
    this.hadStore = parts.store !== undefined || identity.database.all(z.unknown(), HAS_STORE).length > 0
    this.courier = new Courier({ platform, events, member, identity, hub: () => discovery.hubLink.hub, receive: async (post, from, byMail) => this.receive(post, from, byMail) })
    this.submissions = new Submissions({ clock, random, events, member, identity, discovery, adapters: parts.adapters, sessions: parts.sessions, tracer: parts.tracer, desk: onDisk => this.desk(onDisk) })
    this.control = new Control({ deskIfAny: onDisk => this.deskIfAny(onDisk), provides: capability => parts.provider().provisions.has(capability) })
    // A task that stays, since the store failed, is refused when its turn comes.
    member.policy.onChange(() => { this.eachDesk(({ worker }) => { worker.review().catch(() => {}) }) })
    member.services.provide(POST, async (post, from) => this.receive(post, from, false))
    member.services.provideToHubs(RING, ({ hub }) => {
      void this.courier.collect(hub)
    })
    member.services.provideToHubs(OPERATE, async request => {
      if (request.verb === 'list') { return this.control.list(request.query) }
      return request.verb === 'retry' ? this.control.retry(request.id, { move: request.move }) : this.control[request.verb](request.id)
    })
  }

  /** Takes up what an earlier run left. */
  async start (): Promise<void> {
    const desk = await this.deskIfAny(true)
    if (this.parts.identity.database.path === false) { this.storeId = NO_STORE }
    if (desk?.store.driver.shared === true) { this.storeId = desk.worker.storeId }
  }

  submit (capability: string, input: unknown, options?: SubmitOptions, parent?: Origin, handoff?: CallContext['handoff']): Promise<Task> {
    return this.submissions.submit(capability, input, options, parent, handoff)
  }

  /** Whether a handler's aborted signal ends its work for good. A task's may only mean that another attempt will take over. */
  async isCalledOff (id: string | undefined, signal: AbortSignal): Promise<boolean> {
    const { code, retryable } = signal.reason as ReachError
    if (id === undefined || code !== 'CANCELLED') { return id === undefined || (code === 'TIMEOUT' && !retryable) }
    const held = await Promise.all([...this.desks.values()].map(async desk => (await desk).store.run(({ inbox }) => inbox.get(id), { synced: false })))
    return held.some(task => task?.state === 'cancelled')
  }

  async task (id: string): Promise<Task> {
    const desk = await this.deskIfAny(isOnDisk(String(id)))
    if (desk === undefined) { throw unknownTask(String(id)) }
    return desk.sender.open(String(id))
  }

  async inStore<Result> (step: Step<Result>, options?: StepOptions): Promise<Result> {
    return (await this.desk(true)).store.run(step, options)
  }

  /** Runs users' statements in one transaction. Resolves to the rows of the last. */
  async execute (statements: UserStatement[]): Promise<Row[]> {
    return this.inStore(function * () {
      let rows: unknown[] = []
      for (const statement of statements) { rows = yield statement }
      return rows as Row[]
    })
  }

  async sql (text: string, values?: readonly unknown[]): Promise<Row[]> {
    return this.execute([userStatement('write', text, values)])
  }

  /** A capability is now provided, so tasks that waited for it can run. */
  provided (): void {
    this.eachDesk(({ worker }) => { worker.wake() })
  }

  /** Running tasks have `grace` to end. */
  hurry (grace: number): void {
    if (grace === Infinity || this.stopped) { return }
    this.farewell = Math.min(this.farewell, Math.max(SHORTEST_FAREWELL, grace))
    this.graces.push(this.parts.platform.clock.after(grace, () => { this.eachDesk(({ worker }) => { worker.interrupt() }) }))
  }

  /** `calls` resolves once no call is running, since their handlers may still submit. */
  async stop (calls: Promise<unknown>): Promise<void> {
    const open = async (): Promise<Desk[]> => (await Promise.allSettled(this.desks.values())).flatMap(desk => desk.status === 'fulfilled' ? [desk.value] : [])
    await Promise.all([calls, ...(await open()).map(async ({ worker }) => worker.drain())])
    await this.submissions.settled()
    this.stopped = true
    await Promise.all((await open()).map(async desk => desk.stop(this.farewell)))
    for (const timer of this.graces) { timer.cancel() }
  }

  private async receive ({ offers, reports }: Post, from: Credential, byMail: boolean): Promise<void> {
    if (offers.length > 0 && !this.parts.provider().admits(from)) {
      const { id, name, tenant } = from
      // Its parcels are not opened, so what it asked for is not known.
      this.parts.events.emit('denied', { member: { id, name, tenant }, grant: 'capabilities', target: OTHER, rule: 'allowedTenants' })
      throw new ReachError('DENIED', `"${this.parts.identity.name}" is closed to tenant "${tenant}". Its allowedTenants option can open it.`)
    }
    const stored = [true, false].map(async onDisk => {
      const [taken, heard] = [offers.filter(({ durable }) => durable === onDisk), reports.filter(({ id }) => isOnDisk(id) === onDisk)]
      if (taken.length + heard.length === 0) { return }
      const desk = await (taken.length > 0 ? this.desk(onDisk) : this.deskIfAny(onDisk))
      await Promise.all([taken.length > 0 && desk?.worker.take(taken, from, byMail, desk.refusal('received')), heard.length > 0 && desk?.sender.hear(heard, from)])
    })
    // The sender must not take this agent's stopping for its own.
    await Promise.all(stored).catch(err => { throw codeOf(err) === 'STOPPED' && !byMail ? new ReachError('UNAVAILABLE', `"${this.parts.identity.name}" is stopping.`) : err })
  }

  private eachDesk (act: (desk: Desk) => void): void {
    for (const desk of this.desks.values()) { desk.then(act, () => {}) }
  }

  private deskIfAny (onDisk: boolean): Promise<Desk> | undefined {
    return this.desks.has(onDisk) || (onDisk && this.hadStore) ? this.desk(onDisk) : undefined
  }

  private desk (onDisk: boolean): Promise<Desk> {
    if (this.stopped) { return Promise.reject(new ReachError('STOPPED', 'this agent has stopped.')) }
    let desk = this.desks.get(onDisk)
    if (desk === undefined) {
      this.desks.set(onDisk, desk = this.open(onDisk))
      desk.catch(() => { this.desks.delete(onDisk) })
    }
    return desk
  }

  private async open (onDisk: boolean): Promise<Desk> {
    const { platform: { clock, random }, events, member: { id }, identity: { name }, provider } = this.parts
    const store = await Store.open(await this.driver(onDisk), random)
    const desk = new Desk({ clock, random, events, id, name, onDisk, store, provider: provider(), courier: this.courier, destinations: aim => this.submissions.destinations(aim) })
    await desk.start()
    return desk
  }

  private async driver (onDisk: boolean): Promise<Driver> {
    const { platform: { clock, storage }, identity, store } = this.parts
    const { database, name, trust, credential } = identity
    if (!onDisk) {
      const memory = storage.memory()
      memory.sqlite.exec(`PRAGMA max_page_count = ${MEMORY_BYTES / 4096}`)
      return new SqliteDriver(memory.sqlite, clock, `the memory of "${name}"`, () => { memory.release() })
    }
    if (store !== undefined) {
      const { PostgresDriver } = await import('./store/postgres-driver.ts')
      return PostgresDriver.connect(store, `${trust.network} ${credential.tenant} ${name}`).catch(cause => {
        throw codeOf(cause) === 'INVALID_CONFIG' ? cause : new ReachError('UNAVAILABLE', `"${name}" cannot open its store: ${messageOf(cause)} Check the store option, and that the server is running.`, { cause })
      })
    }
    if (database.path === false) { throw new ReachError('INVALID_CONFIG', `"${name}" runs with dataDir: false, so it has nowhere to keep a durable task or a transaction. Give it a dataDir, or store: 'postgres://…'.`) }
    return new SqliteDriver(database.sqlite, clock, database.path)
  }
}
