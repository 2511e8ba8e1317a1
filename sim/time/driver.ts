import { SECOND } from '../../protocols/limits.ts'
import { scopes } from './process.ts'
import { clearRealTimeout, realImmediate, realNow, realTimeout } from './real-time.ts'
import { RealWork } from './real-work.ts'
import type { Agenda } from './agenda.ts'
import type { Waits } from './waits.ts'

/** Node settles all promises between two immediates, even in one turn of its loop, so they are queued many at a time. */
const BATCH = 32
const POLL = 1
/** With nothing known to be awaited, the test may be between its hooks. Time stands for this many polls. */
const QUIET_POLLS = 20
/** Real time that a run which seems stuck is given, in case it waits on something outside that cannot be seen. */
const LAST_CHANCE = SECOND

export interface DriverListener {
  /** A callback threw. */
  threw(error: unknown): void
  /** A wait has outlasted the run's patience. */
  stuck(): void
  /** Time has run on for all of the run's patience, with nothing known to be awaited. */
  abandoned(): void
}

/** Moves virtual time on, one appointment at a time, whenever nothing else can happen. */
export class Driver {
  private readonly realWork = new RealWork()
  private queued = 0
  private poll?: NodeJS.Timeout
  private quietPolls = 0
  /** The virtual time, and the count of waits, when something was last known to be awaited. */
  private wanted = { at: 0, begun: 0 }
  private stuckSince?: number
  private state: 'driving' | 'resting' | 'closed' = 'driving'

  constructor (private readonly agenda: Agenda, private readonly waits: Waits, private readonly listener: DriverListener) {
    agenda.onBooked = waits.onBegun = () => { this.wake() }
  }

  close (): void {
    this.state = 'closed'
    clearRealTimeout(this.poll)
    this.realWork.close()
  }

  private wake (): void {
    if (this.queued > 0 || this.state === 'closed') { return }
    this.queued = BATCH
    scopes.run(undefined, () => {
      for (let turn = 0; turn < BATCH; turn++) { realImmediate(this.turn) }
    })
  }

  private readonly turn = (): void => {
    this.queued--
    if (this.state === 'closed' || !this.mayStep()) { return }
    try {
      this.agenda.step()
    } catch (err) {
      this.listener.threw(err)
    }
    this.wake()
  }

  private mayStep (): boolean {
    const { agenda, waits } = this
    const { nextAt } = agenda
    // What is due now goes ahead while a real socket talks, since its client may need an immediate.
    if (nextAt <= agenda.now && !this.realWork.hasRequests) { return true }
    const isHeld = this.realWork.isPending
    if (isHeld || waits.size > 0 || waits.begun !== this.wanted.begun) {
      this.quietPolls = 0
      this.wanted = { at: agenda.now, begun: waits.begun }
      this.state = 'driving'
    }
    if (isHeld) { return this.lookAgain() }
    return waits.size > 0 ? this.isInTime(nextAt) : this.mayCoast(nextAt)
  }

  private isInTime (nextAt: number): boolean {
    if (nextAt <= this.waits.deadline) {
      this.stuckSince = undefined
      return true
    }
    if (realNow() - (this.stuckSince ??= realNow()) > LAST_CHANCE) {
      this.stuckSince = undefined
      this.listener.stuck()
    }
    return this.lookAgain()
  }

  /** The test may be awaiting a promise of its own, which only time can settle. */
  private mayCoast (nextAt: number): boolean {
    if (this.state === 'resting' || nextAt === Infinity) { return false }
    if (this.quietPolls < QUIET_POLLS) { return this.lookAgain() }
    if (nextAt <= this.wanted.at + this.waits.patience) { return true }
    this.state = 'resting'
    this.listener.abandoned()
    return false
  }

  private lookAgain (): false {
    this.poll ??= realTimeout(() => {
      this.poll = undefined
      this.quietPolls++
      this.wake()
    }, POLL)
    return false
  }
}
