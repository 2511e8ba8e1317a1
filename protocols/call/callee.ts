import { PRIORITIES } from '../channel/priority.ts'
import { MalformedFrame, Wire } from '../channel/wire.ts'
import { waitUpTo } from '../clock.ts'
import { DIAL_TIMEOUT, LEASE, MiB, SECOND } from '../limits.ts'
import { Budget } from './budget.ts'
import { Deadlines } from './deadlines.ts'
import { Frame, count, text } from './frames.ts'
import { LANE_IDLE } from './pulse.ts'
import { Session } from './session.ts'
import type { Run } from './run.ts'
import type { Clock, Timer } from '../clock.ts'
import type { Events } from '../events.ts'
import type { Failure } from '../failure.ts'
import type { Credential } from '../membership/credential.ts'
import type { MessageStream } from '@libp2p/interface'

const MAX_RUNS = 131_072
const MAX_BYTES = 1024 * MiB
/** One caller's other calls stop at half, so what is between is for its heartbeats and the like. */
const SHARE = 3 / 4
const SWEEP = 15 * SECOND
/** A session outlasts its caller's patience, so that a caller that is still trying finds it. */
const WAITING_SWEEPS = LEASE / SWEEP + 1
const IDLE_SWEEPS = (LANE_IDLE + LEASE) / SWEEP
/** How long a stopping provider waits on callers that say nothing, with their results in hand. */
const ACK_WAIT = 2 * SECOND
const ACK_POLL = 200

/** Every call that this agent has been sent, by caller and lane. `serve` must conclude each run, sooner or later. */
export class Callee {
  readonly budget = new Budget(MAX_RUNS, MAX_BYTES)
  isLeaving = false
  private readonly sessions = new Map<string, Session>()
  /** Each caller's part of the budget. It outlasts its sessions, as its notices do. */
  private readonly shares = new Map<string, Budget>()
  private readonly working: Deadlines<Run>
  private readonly opening = new Set<Wire>()
  private sweeper?: Timer
  private readonly graces: Timer[] = []
  private sessionsMade = 0
  private hurried = false
  private wasHeard = false
  private stopped = false
  private onChange?: () => void

  constructor (readonly clock: Clock, readonly events: Events, readonly epoch: string, private readonly serve: (run: Run, input: unknown) => void) {
    this.working = new Deadlines(clock)
  }

  /** Takes a channel stream from a member. */
  accept (stream: MessageStream, caller: Credential): void {
    const timer = this.clock.after(2 * DIAL_TIMEOUT, () => { wire.abort() })
    const opened = (): void => {
      timer.cancel()
      this.opening.delete(wire)
    }
    const wire: Wire = new Wire(stream, this.clock, {
      heard () {},
      closed: error => {
        opened()
        if (error instanceof MalformedFrame) { this.events.refuse('malformed frame', caller.id) }
      },
      frame: header => {
        if (header[0] !== Frame.OPEN) { return }
        opened()
        this.open(wire, caller, header)
      }
    })
    this.opening.add(wire)
    if (this.stopped) { wire.abort() }
  }

  /** The runs that have not ended. */
  get runs (): Run[] {
    return this.working.all()
  }

  nextSession (): number {
    return ++this.sessionsMade
  }

  shareOf (peer: string): Budget {
    const share = this.shares.get(peer) ?? new Budget(SHARE * MAX_RUNS, SHARE * MAX_BYTES)
    this.shares.set(peer, share)
    return share
  }

  start (run: Run, input: unknown): void {
    this.budget.take(run.held)
    this.working.watch(run)
    this.serve(run, input)
  }

  finished (run: Run): void {
    this.working.forget(run)
    this.onChange?.()
  }

  released (run: Run): void {
    this.budget.give(run.held)
    this.onChange?.()
  }

  heard (): void {
    this.wasHeard = true
  }

  drop (session: Session, why: Failure): void {
    if (this.sessions.get(session.key) === session) { this.sessions.delete(session.key) }
    session.drop(why)
  }

  /** Cancels all that a member has asked for. */
  evict (peer: string, why: Failure): void {
    for (const priority of PRIORITIES) {
      const session = this.sessions.get(`${peer} ${priority}`)
      if (session !== undefined) { this.drop(session, why) }
    }
  }

  /** Tells callers to send no more, and cancels whatever still runs after `grace`. */
  leave (grace: number): void {
    if (this.stopped) { return }
    this.isLeaving = true
    for (const { wire } of this.sessions.values()) { wire?.send([Frame.LEAVING]) }
    if (grace === Infinity) { return }
    this.graces.push(this.clock.after(grace, () => {
      this.hurried = true
      for (const run of this.working.all().filter(({ queued }) => queued)) {
        run.refuse({ code: 'UNAVAILABLE', message: `the provider stopped before "${run.arrival.capability}" had its turn. It did not run.` })
      }
      for (const run of this.working.all()) {
        run.abort({ code: 'OUTCOME_UNKNOWN', message: `the provider stopped while "${run.arrival.capability}" was running, so it may have partly run. Check its effect before repeating it.` })
      }
    }))
  }

  /** Waits for running work, then for callers to take their answers, as long as they show signs of life. */
  async drain (): Promise<void> {
    await this.until(() => this.working.size === 0)
    for (let quiet = 0; this.budget.calls > 0 && quiet < ACK_WAIT;) {
      this.wasHeard = false
      await waitUpTo(this.clock, ACK_POLL, this.until(() => this.budget.calls === 0))
      if (this.hurried) { return }
      quiet = this.wasHeard ? 0 : quiet + ACK_POLL
    }
  }

  stop (): void {
    this.stopped = true
    const why: Failure = { code: 'STOPPED', message: 'this agent has stopped.' }
    for (const wire of this.opening) { wire.abort() }
    for (const session of this.sessions.values()) { this.drop(session, why) }
    for (const run of this.working.all()) { run.abort(why) }
    this.working.stop()
    for (const timer of [this.sweeper, ...this.graces]) { timer?.cancel() }
  }

  private open (wire: Wire, caller: Credential, header: unknown[]): void {
    const [epoch, lane] = [text(header[1], 64), count(header[2])]
    const priority = PRIORITIES.find(known => known === header[3])
    if (priority === undefined) { throw new Error('unknown priority') }
    const key = `${caller.id} ${priority}`
    const known = this.sessions.get(key)
    if (known?.epoch === epoch && lane < known.lane) {
      wire.abort()
      return
    }
    const resumed = known?.epoch === epoch && known.lane === lane ? known : undefined
    if (known !== undefined && resumed === undefined) { this.drop(known, { code: 'CANCELLED', message: 'the caller restarted.' }) }
    const session = resumed ?? new Session(this, key, caller, epoch, lane)
    session.caller = caller
    this.sessions.set(key, session)
    wire.prioritise(priority)
    session.attach(wire)
    this.sweeper ??= this.clock.after(SWEEP, () => { this.sweep() })
  }

  /** It counts sweeps rather than time, so that our own blocked event loop expires nobody. */
  private sweep (): void {
    for (const session of this.sessions.values()) {
      if (++session.quiet > (session.isIdle ? IDLE_SWEEPS : WAITING_SWEEPS)) { this.drop(session, { code: 'CANCELLED', message: 'the caller went away.' }) }
    }
    for (const [peer, { calls }] of this.shares) {
      if (calls === 0 && !PRIORITIES.some(priority => this.sessions.has(`${peer} ${priority}`))) { this.shares.delete(peer) }
    }
    this.sweeper = this.shares.size === 0 ? undefined : this.clock.after(SWEEP, () => { this.sweep() })
  }

  private async until (holds: () => boolean): Promise<void> {
    return new Promise(resolve => {
      this.onChange = () => { if (holds()) { resolve() } }
      this.onChange()
    })
  }
}
