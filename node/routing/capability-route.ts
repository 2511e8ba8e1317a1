import { toFailure } from '../../protocols/failure.ts'
import { Choice } from './choice.ts'
import { miss } from './no-choice.ts'
import { MAX_TRIES, RETRY_SHARE, backoff, isRetried } from './retries.ts'
import type { Adapters } from './adapters.ts'
import type { Home } from './affinity.ts'
import type { Candidate } from './candidate.ts'
import type { ChoiceParts } from './choice.ts'
import type { PoolParts } from './pool.ts'
import type { Rotation } from './rotation.ts'
import type { Scorer } from './scorer.ts'
import type { Call, Route } from '../../protocols/call/call.ts'
import type { Caller } from '../../protocols/call/caller.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { ErrorCode, ReachError } from '../../protocols/reach-error.ts'
import type { Finder } from '../discovery/finder.ts'
import type { CallsMade } from '../telemetry/calls-made.ts'

export interface RouteParts extends ChoiceParts, PoolParts {
  caller: Caller
  finder: Finder
  events: Events
  clock: Clock
  scorer: Scorer
  adapters: Adapters
  made: CallsMade
}

/** Refusals that suggest that the cache is behind. */
const STALE = new Set<ErrorCode>(['NO_PROVIDER', 'UNREACHABLE', 'DENIED'])
/** Refusals that any other provider would give too, as it would the policy's word on the caller. */
const FINAL = new Set<ErrorCode>(['INVALID_INPUT', 'TOO_LARGE'])
/** A call that so many providers have no room for would only add to a flood. */
const MAX_FULL = 16
/** A provider that has not failed lately adds nothing to an outage, so a retry there is not charged to the budget. */
const SOUND = 0.95

/** Takes one call from provider to provider, and through its retries, until one answers or none is left. */
export class CapabilityRoute extends Choice<RouteParts> implements Route {
  /** The provider that has the call now, and the rotation that it came from. */
  private candidate?: Candidate = undefined
  private rotation?: Rotation = undefined
  /** The provider that had it last, and the error that its handler answered with. */
  private latest?: Candidate = undefined
  private answer?: Failure = undefined
  private failure?: Failure = undefined
  private looked = false
  /** Whether a provider has failed in a way that time may mend. */
  private mayWait = false
  /** Whether the next try follows a handler's error, and is not yet paid for. */
  private owes = false
  private tries = 1
  private waits = 0
  private full = 0
  private timer?: Timer = undefined
  private owned?: Home = undefined

  /** The choice that the session's owner knows of wins over this caller's own. */
  follow (home: Home): void {
    this.owned = home
    if (this.session !== undefined && home.provider !== undefined) { this.parts.pins.set(this.pool.roster, this.session, home.provider) }
  }

  start (call: Call): void {
    this.pool.budget.earn(RETRY_SHARE)
    this.proceed(call, call.startedAt)
  }

  move (call: Call, why: Failure): void {
    const now = this.parts.clock.monotonic()
    const candidate = this.release()
    if (candidate !== undefined) { this.parts.scorer.refused(candidate, call, why, now) }
    const isStale = STALE.has(why.code)
    if (FINAL.has(why.code) || why.details?.grant === 'capabilities' || (!isStale && ++this.full >= MAX_FULL)) {
      call.fail(why)
      return
    }
    if (candidate !== undefined) {
      (this.tried ??= new Set()).add(candidate.offer.card)
      if (isStale) { (this.gone ??= new Set()).add(candidate.offer.card) }
    }
    // A closed port means that nobody is there, and a full provider has a queue to wait in.
    this.mayWait ||= why.code === 'UNREACHABLE' && why.details?.refused !== true
    // "Not here" from a provider that withdrew says less than what another has said.
    this.failure = why.code === 'NO_PROVIDER' ? this.failure ?? why : why
    this.proceed(call, now)
  }

  retry (call: Call, why: Failure): boolean {
    this.answer = why
    if (why.code === 'TIMEOUT' && !isRetried(why)) { return false }
    const now = this.parts.clock.monotonic()
    const candidate = this.release()
    if (candidate === undefined) { return false }
    this.parts.scorer.threw(candidate, call, why, now)
    if (!isRetried(why) || call.received > 0 || this.tries >= MAX_TRIES) { return false }
    (this.tried ??= new Set()).add(candidate.offer.card)
    this.failure = why
    this.mayWait = this.owes = true
    this.proceed(call, now)
    return true
  }

  hasAlternative (): boolean {
    const now = this.parts.clock.monotonic()
    return this.home(now) === undefined && this.pool.rotation(this.selection).candidates.some(other => other !== this.candidate && this.standing(other, now) === 'ready')
  }

  ended (call: Call, error?: ReachError): void {
    this.timer?.cancel()
    const { rotation, parts: { scorer, clock, made } } = this
    const now = clock.monotonic()
    made.routed(this.latest !== undefined, this.looked)
    made.ended(call, this.latest, now, error, error?.message === this.answer?.message)
    const candidate = this.release()
    if (candidate === undefined || rotation === undefined) { return }
    if (error === undefined) {
      scorer.succeeded(candidate, call, rotation, now)
    } else if (error.code === 'TIMEOUT') {
      scorer.timedOut(candidate, call, rotation, now)
    } else {
      scorer.passed(candidate, call, now)
    }
  }

  private proceed (call: Call, now: number): void {
    const { pool, failure } = this
    const rotation = this.rotation = pool.rotation(this.selection)
    const candidate = pool.roster.looked ? this.next(rotation, now) : undefined
    const denial = candidate === undefined ? pool.refuse(call.request.traceId) : undefined
    if (denial !== undefined) {
      call.fail(denial)
    } else if (candidate !== undefined) {
      if (failure === undefined || !this.owes || this.pay(candidate.successRate > SOUND, now)) { this.send(call, candidate, now) } else { call.fail(failure) }
    } else if (!this.looked && (failure === undefined ? !this.isBroken(rotation, now) : STALE.has(failure.code))) {
      void this.lookUp(call)
    } else if (failure === undefined || (failure.code === 'NO_PROVIDER' && !this.mayWait)) {
      call.fail(miss(this, now, this.parts.events))
    } else if (!this.wait(call, failure, rotation, now)) {
      call.fail(failure)
    }
  }

  private send (call: Call, candidate: Candidate, now: number): void {
    const { adapters, pins, caller, made } = this.parts
    if (!adapters.fit(call, candidate, now) || !call.announce(candidate.offer)) { return }
    // A call that names its provider, or asks for another kind, does not take the session with it.
    if (this.session !== undefined && this.selection.to !== candidate.offer.id) {
      const { id } = (this.pinned() ?? candidate).offer
      pins.set(this.pool.roster, this.session, id)
      this.owned?.chosen(id)
    }
    if (this.latest !== undefined && this.failure !== undefined) { made.retried(call, this.latest, this.failure.code) }
    made.sent(call, candidate, now)
    this.candidate = this.latest = candidate
    candidate.pending++
    candidate.usedAt = call.sentAt = now
    candidate.breaker.sent(now)
    caller.send(call, candidate.offer)
  }

  private release (): Candidate | undefined {
    const { candidate } = this
    this.candidate = undefined
    if (candidate !== undefined) { candidate.pending-- }
    return candidate
  }

  /** Open breakers are no reason to ask a hub, which would have pushed any newcomer. */
  private isBroken (rotation: Rotation, now: number): boolean {
    return rotation.candidates.some(candidate => now < candidate.breaker.probeAt && this.isPresent(candidate))
  }

  private pay (isFree: boolean, now: number): boolean {
    this.owes = false
    this.tries++
    if (isFree || this.pool.budget.trySpend(now)) { return true }
    this.parts.events.refuse('retry budget')
    return false
  }

  /** Starts afresh after a while, unless there would be nobody to try, or no time to. */
  private wait (call: Call, why: Failure, rotation: Rotation, now: number): boolean {
    if (!this.mayWait || this.tries >= MAX_TRIES) { return false }
    const { clock, random, events } = this.parts
    const ms = backoff(this.waits++, why, random)
    this.tried = this.gone = undefined
    if (now + ms >= call.deadline || this.next(rotation.fork(), now + ms) === undefined || !this.pay(false, now)) { return false }
    this.mayWait = false
    events.emit('call:retry', { call: call.number, capability: call.request.capability, traceId: call.request.traceId, error: why.code, wait: ms })
    this.timer = clock.after(ms, () => { this.proceed(call, clock.monotonic()) })
    return true
  }

  private async lookUp (call: Call): Promise<void> {
    this.looked = true
    try {
      await this.parts.finder.lookUp(this.pool.roster)
    } catch (err) {
      const failure = toFailure(err, 'UNREACHABLE')
      this.failure = failure.code === 'DENIED' ? failure : this.failure ?? failure
    }
    if (!call.settled) { this.proceed(call, this.parts.clock.monotonic()) }
  }
}
