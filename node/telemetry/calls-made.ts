import { MAX_TRIES } from '../../protocols/trace.ts'
import { noteOf } from './error-note.ts'
import { NOBODY } from './tallies.ts'
import { SLOW } from './tracer.ts'
import type { Tallies } from './tallies.ts'
import type { Tally } from './tally.ts'
import type { Tracer } from './tracer.ts'
import type { Call } from '../../protocols/call/call.ts'
import type { ErrorCode, ReachError } from '../../protocols/reach-error.ts'
import type { OpenSpan, SpanRecord } from '../../protocols/trace.ts'
import type { Candidate } from '../routing/candidate.ts'

/** Their messages may repeat the input, which only the provider can mask well. */
const QUOTING = new Set<ErrorCode>(['INVALID_INPUT', 'INVALID_OUTPUT', 'HANDLER_FAILED', 'CANCELLED'])

/** Counts and traces the calls that an agent makes. */
export class CallsMade {
  readonly routes = { hit: 0, lookup: 0, miss: 0 }

  constructor (readonly tallies: Tallies, private readonly tracer: Tracer, private readonly pathTo: (peer: string) => SpanRecord['path']) {}

  /** Once for each call, as it ends. */
  routed (wasFound: boolean, wasLookedUp: boolean): void {
    if (!wasFound) { this.routes.miss++ } else if (wasLookedUp) { this.routes.lookup++ } else { this.routes.hit++ }
  }

  sent (call: Call, { offer: { id, name } }: Candidate, now: number): void {
    const { span } = call.request
    if (span === undefined) { return }
    span.peer = { id, name }
    span.waited = now - call.startedAt
  }

  /** A try has failed, and another follows. */
  retried (call: Call, candidate: Candidate, code: ErrorCode): void {
    const retries = this.span(call).retries ??= []
    if (retries.length < MAX_TRIES) { retries.push({ provider: { id: candidate.offer.id, name: candidate.offer.name }, code }) }
    this.tally(candidate).retried(code)
  }

  /** `wasAnswered` means that the error is in the provider's words. */
  ended (call: Call, candidate: Candidate | undefined, now: number, error: ReachError | undefined, wasAnswered: boolean): void {
    // A stream that was closed unread never began.
    const ms = call.number === 0 ? 0 : now - call.startedAt
    const tally = candidate === undefined ? this.tallies.of(NOBODY, call.request.capability) : this.tally(candidate)
    tally.count(ms, error?.code)
    if (call.request.span === undefined && error === undefined && ms < SLOW) { return }
    const span = this.span(call)
    if (candidate !== undefined) {
      span.peer ??= { id: candidate.offer.id, name: candidate.offer.name }
      span.path = this.pathTo(candidate.offer.id)
    }
    span.end(error && (wasAnswered || QUOTING.has(error.code) ? { code: error.code } : noteOf(error)))
  }

  private tally (candidate: Candidate): Tally {
    const { tally, offer } = candidate
    return tally === undefined || tally.isDropped ? (candidate.tally = this.tallies.of(offer.card.credential, offer.capability.name)) : tally
  }

  private span ({ request, number, startedAt }: Call): OpenSpan {
    return (request.span ??= this.tracer.belated(request.capability, request.traceId, number === 0 ? this.tracer.now() : startedAt))
  }
}
