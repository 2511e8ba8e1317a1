import { secretsIn } from '../../protocols/masking.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { impliedRoot, readTraceparent } from '../../protocols/trace.ts'
import { decode } from '../../protocols/value/codec.ts'
import { noteOf } from './error-note.ts'
import { hasSdk } from './open-telemetry.ts'
import { OTHER } from './tallies.ts'
import { SLOW } from './tracer.ts'
import type { Tallies } from './tallies.ts'
import type { Tracer } from './tracer.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { OpenSpan, SpanRecord } from '../../protocols/trace.ts'
import type { Work } from '../providing/work.ts'

/** The error of a call that the handler made may repeat that call's input, whose secrets are not known here. Its own span tells it. */
function isPassedOn ({ cause, details }: Failure): boolean {
  if (details?.chain !== undefined) { return details.reason !== 'handoff loop' }
  return cause instanceof ReachError && cause.details.traceId !== undefined && cause.code !== 'INVALID_CONFIG'
}

/** What may be said of why a run failed: an error often repeats the input, so its secrets are masked wherever they show. */
export function describeFailure ({ input, arrival: { capability, context } }: Work, failure: Failure): Pick<Failure, 'code' | 'message'> {
  const { code } = failure
  if (isPassedOn(failure)) { return { code, message: `"${capability}" failed, because a call that it made did.` } }
  try {
    return noteOf(failure, secretsIn(input, context && decode(context)))
  } catch {
    return { code, message: 'its input or its metadata cannot be read.' }
  }
}

/** Counts and traces the calls and the attempts at tasks that an agent serves. */
export class CallsServed {
  /** A name that is not provided may be any text, so all such count as one. */
  private readonly strays = { ended: (run: Work, failure?: Failure): void => { this.ended(run, failure, OTHER) } }

  constructor (readonly tallies: Tallies, private readonly tracer: Tracer, private readonly pathTo: (peer: string) => SpanRecord['path']) {}

  arrived (run: Work, input: unknown, isProvided: boolean): void {
    run.watcher = isProvided ? this : this.strays
    run.input = input
    const isKept = this.tracer.sampler.continues(run.arrival.traceparent?.endsWith('1') === true)
    if (isKept || hasSdk()) { this.open(run, isKept) }
  }

  /** It has waited in its capability's queue. */
  hadTurn (run: Work): void {
    this.span(run).waited = this.tracer.now() - run.arrival.at
  }

  /** A run that was passed over gets its span once something needs it. */
  span (run: Work): OpenSpan {
    return run.span ?? this.open(run, false)
  }

  ended (run: Work, failure?: Failure, capability = run.arrival.capability): void {
    const ms = this.tracer.now() - run.arrival.at
    this.tallies.of(run.caller, capability, run.rule).count(ms, failure?.code)
    if (run.span !== undefined || failure !== undefined || ms >= SLOW) {
      const span = this.span(run)
      span.rule = run.rule
      span.path = this.pathTo(run.caller.id)
      if (run.queued === true) { span.waited = ms }
      span.end(failure && (isPassedOn(failure) ? { code: failure.code } : describeFailure(run, failure)))
    }
    run.input = undefined
  }

  private open (run: Work, isKept: boolean): OpenSpan {
    const { arrival: { capability, traceId, traceparent, tracestate, at }, caller: { id, name }, task } = run
    const span = this.tracer.open(task === undefined ? 'run' : 'attempt', capability, readTraceparent(traceparent, tracestate) ?? impliedRoot(traceId), isKept, at)
    span.peer = { id, name }
    span.task = task?.id
    span.attempt = task?.attempt
    return (run.span = span)
  }
}
