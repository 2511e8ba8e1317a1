import { MINUTE, MiB } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { MAX_HOMES, SESSION_IDLE } from '../../protocols/session.ts'
import { BoundedMap } from '../bounded-map.ts'
import { Log } from './log.ts'
import type { Summary } from './log.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { CHOSE, READ, StoredEvent, WRITE, Write } from '../../protocols/session.ts'
import type { Database } from '../database.ts'
import type { z } from 'zod'

export const MAX_SESSIONS = 65_536
const MAX_STORED_BYTES = 1024 * MiB
const MAX_EVENTS = 10_000
const MAX_BYTES = 16 * MiB
/** About what an event takes beside its type, key and value. */
const HEADING_BYTES = 160

type Written = z.output<typeof WRITE.reply>

interface Job extends PromiseWithResolvers<Written> {
  write: Write
  by: StoredEvent['by']
}

/** The sessions that this agent owns. One with no event is only in memory. */
export class Keeper {
  private readonly log: Log
  private readonly live = new BoundedMap<string, Summary>(MAX_SESSIONS)
  /** Stored sessions whose summary on the disk is behind. Calls thus keep a session alive with one write a minute. */
  private readonly unsaved = new Map<string, Summary>()
  private totals: ReturnType<Log['totals']>
  private jobs: Job[] = []
  private timer?: Timer
  private stopped = false

  constructor (private readonly database: Database, private readonly clock: Clock, private readonly events: Events) {
    this.log = new Log(database)
    this.totals = this.log.totals()
    this.watch()
  }

  /** Undefined if this agent has no such session, or it has expired. */
  find (id: string): Summary | undefined {
    const summary = this.live.get(id) ?? this.unsaved.get(id) ?? (this.totals.sessions > 0 && !this.stopped ? this.log.summary(id) : undefined)
    if (summary === undefined || this.clock.now() - summary.used < SESSION_IDLE) { return summary }
    this.live.delete(id)
    if (summary.events > 0 && !this.stopped) { this.tidy() }
    return undefined
  }

  /** Opens a session if need be, and starts its idle time afresh. */
  use (id: string): Summary {
    const summary = this.find(id) ?? { used: 0, events: 0, bytes: 0, homes: new Map() }
    summary.used = this.clock.now()
    this.live.set(id, summary)
    if (summary.events > 0) { this.unsaved.set(id, summary) }
    return summary
  }

  chose ({ session, capability, provider, was }: z.output<typeof CHOSE.request>): void {
    const { homes } = this.use(session)
    const known = homes.get(capability)
    if (known === undefined && homes.size >= MAX_HOMES) {
      this.events.refuse('session providers')
    } else if (known === undefined || known === was) {
      homes.set(capability, provider)
    }
  }

  read ({ session, from, key }: z.output<typeof READ.request>): StoredEvent[] {
    this.checkRunning()
    if (this.use(session).events === 0) { return [] }
    if (from !== undefined) { return this.log.events(session, from) }
    return key === undefined ? this.log.latestOfAll(session) : this.log.latest(session, key)
  }

  /** The writes of one turn of the event loop share a transaction, and so one wait for the disk. */
  async write (write: Write, { id, name }: StoredEvent['by']): Promise<Written> {
    this.checkRunning()
    const job = { write, by: { id, name }, ...Promise.withResolvers<Written>() }
    if (this.jobs.push(job) === 1) { setImmediate(() => { this.commit() }) }
    return job.promise
  }

  stop (): void {
    this.commit()
    if (this.unsaved.size > 0) { this.tidy() }
    this.stopped = true
    this.timer?.cancel()
  }

  private checkRunning (): void {
    if (this.stopped) { throw new ReachError('STOPPED', 'this agent has stopped.') }
  }

  private commit (): void {
    const jobs = this.jobs.splice(0)
    if (jobs.length === 0) { return }
    const summaries = new Map(jobs.map(({ write: { session } }) => [session, this.use(session)]))
    // Copies are changed, so that a transaction that fails leaves the counts as they were.
    const drafts = new Map([...summaries].map(([id, summary]) => [id, { ...summary }]))
    const totals = { ...this.totals }
    try {
      const outcomes = this.database.durably(() => {
        const applied = jobs.map(job => this.apply(job, drafts.get(job.write.session) as Summary, totals))
        for (const [id, draft] of drafts) { if (draft.events > 0) { this.log.save(id, draft) } }
        return applied
      })
      this.totals = totals
      for (const [id, summary] of summaries) { Object.assign(summary, drafts.get(id)) }
      outcomes.forEach((outcome, at) => { if (outcome instanceof ReachError) { jobs[at].reject(outcome) } else { jobs[at].resolve(outcome) } })
      this.watch()
    } catch (cause) {
      for (const { reject } of jobs) { reject(new ReachError('UNAVAILABLE', `the session's owner could not store the event: ${messageOf(cause)}. Is its disk full?`, { cause })) }
    }
  }

  private apply ({ write: { session, type, key, value, after }, by }: Job, summary: Summary, totals: Keeper['totals']): Written | ReachError {
    const latest = after === undefined || key === undefined ? undefined : this.log.latest(session, key).at(0)
    if (after !== undefined && after !== (latest?.index ?? -1)) { return { latest } }
    const bytes = HEADING_BYTES + Buffer.byteLength(type + (key ?? '')) + (value?.length ?? 0)
    const isNew = summary.events === 0
    if (summary.events >= MAX_EVENTS || summary.bytes + bytes > MAX_BYTES) {
      this.events.refuse('session size', by.id)
      return new ReachError('TOO_LARGE', `the session is full: it holds at most ${MAX_EVENTS} events and ${MAX_BYTES / MiB} MiB. It can still be read. Open a new one, with a summary of this.`)
    }
    if ((isNew && totals.sessions >= MAX_SESSIONS) || totals.bytes + bytes > MAX_STORED_BYTES) {
      this.events.refuse('stored sessions', by.id)
      return new ReachError('OVERLOADED', `the session's owner holds ${MAX_SESSIONS} sessions, or ${MAX_STORED_BYTES / MiB} MiB of them. There is room again as they expire.`)
    }
    this.log.append(session, { index: summary.events, at: this.clock.now(), by, type, key, value })
    summary.bytes += bytes
    totals.bytes += bytes
    totals.sessions += Number(isNew)
    return { index: summary.events++ }
  }

  private watch (): void {
    if (this.totals.sessions === 0) { return }
    this.timer ??= this.clock.after(MINUTE, () => {
      this.timer = undefined
      this.tidy()
      this.watch()
    })
  }

  /** Saves the summaries that are behind, and deletes the sessions that have expired. */
  private tidy (): void {
    try {
      this.database.durably(() => {
        for (const [id, summary] of this.unsaved) { this.log.save(id, summary) }
        this.log.removeUnusedSince(this.clock.now() - SESSION_IDLE)
      })
      this.unsaved.clear()
      this.totals = this.log.totals()
    } catch (err) {
      this.events.emit('warning', { code: 'UNAVAILABLE', message: `the stored sessions could not be brought up to date: ${messageOf(err)}. Is the disk full?` })
    }
  }
}
