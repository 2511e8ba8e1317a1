import { NOTIFY } from '../../protocols/call/frames.ts'
import { isFault } from './retries.ts'
import type { Candidate } from './candidate.ts'
import type { Rotation } from './rotation.ts'
import type { Call } from '../../protocols/call/call.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'

/** What the end of one try says of its provider. */
export class Scorer {
  constructor (private readonly events: Events) {}

  /** A notice is answered before it runs, and a stream lasts as long as it has something to say, so neither is timed. */
  succeeded (candidate: Candidate, call: Call, rotation: Rotation, now: number): void {
    if (call.request.flags === NOTIFY) {
      this.passed(candidate, call, now)
      return
    }
    if (call.received === 0) { candidate.timed(now - call.sentAt, rotation.tolerated) }
    this.answered(candidate, call, now)
  }

  /** The handler's own error. A deliberate one shows that the provider works. */
  threw (candidate: Candidate, call: Call, why: Failure, now: number): void {
    if (isFault(why)) {
      candidate.reported(call.providerLoad, now)
      this.failed(candidate, call, now)
    } else if (why.details?.expected === true) {
      this.answered(candidate, call, now)
    } else {
      this.passed(candidate, call, now)
    }
  }

  /** A caller's own timeout may simply be too short. It counts only if another provider would have met it with ease. */
  timedOut (candidate: Candidate, call: Call, rotation: Rotation, now: number): void {
    const ms = now - call.sentAt
    const { timeout, notAfter = Infinity } = call.request
    const isOwnLimit = timeout === undefined && call.deadline < notAfter
    if (call.received === 0 && (ms > candidate.latency || ms > rotation.tolerated)) { candidate.timed(ms, rotation.tolerated) }
    if (call.received === 0 && (isOwnLimit || rotation.candidates.some(other => other !== candidate && other.offer.known.presence === 'online' && 2 * other.latency < ms))) {
      this.failed(candidate, call, now)
    } else {
      this.passed(candidate, call, now)
    }
  }

  /** A provider that turns calls away is working, and is full. */
  refused (candidate: Candidate, call: Call, { code }: Failure, now: number): void {
    if (code === 'OVERLOADED' || code === 'RATE_LIMITED') { candidate.reported(Math.max(call.providerLoad, candidate.pending + 1), now) }
    this.passed(candidate, call, now)
  }

  /** It says nothing: the input was bad, the caller gave up, or the connection broke, which the link keeps track of. */
  passed (candidate: Candidate, call: Call, now: number): void {
    candidate.breaker.passed(call.sentAt, now)
  }

  private answered (candidate: Candidate, call: Call, now: number): void {
    candidate.reported(call.providerLoad, now)
    candidate.judged(true)
    if (candidate.breaker.succeeded(call.sentAt, now)) {
      candidate.successRate = 1
      this.report(candidate, 'closed')
    }
  }

  private failed (candidate: Candidate, call: Call, now: number): void {
    candidate.judged(false)
    if (candidate.breaker.failed(call.sentAt, now)) { this.report(candidate, 'open') }
  }

  private report ({ offer: { id, name, capability } }: Candidate, state: 'open' | 'closed'): void {
    this.events.emit('breaker', { capability: capability.name, provider: { id, name }, state })
  }
}
