import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { OUTPUT, encode } from '../../protocols/value/codec.ts'
import { StatementRefused, rolledBack } from '../tasks/store/sql.ts'
import { Relayed } from './handoff.ts'
import { describeIssues } from './schema.ts'
import { spreadable } from './spreadable.ts'
import type { HandlerContext } from './context.ts'
import type { CompiledSchema, Verdict } from './schema.ts'
import type { Turnstile } from './turnstile.ts'
import type { Work } from './work.ts'
import type { Capability } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { OpenSpan } from '../../protocols/trace.ts'
import type { Context } from '../interface.ts'
import type { Rulings } from '../policy/guard.ts'

/** A capability that this agent provides. */
export interface Provision {
  handler(input: unknown, ctx: Context): unknown
  health?(): unknown
  input?: CompiledSchema
  output?: CompiledSchema
  turnstile: Turnstile
  rulings?: Rulings
  /** What its tasks are run by. */
  terms: Pick<Capability, 'reliability' | 'timeout' | 'idempotent' | 'version' | 'attributes'> & { concurrency: number }
}

export interface ExecutionParts {
  name: string
  clock: Clock
  failed(run: Work, failure: Failure): void
}

function isThenable (value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function'
}

function isSequence (value: unknown): value is AsyncIterable<unknown> | Generator {
  return typeof value === 'object' && value !== null && (Symbol.asyncIterator in value || (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === 'Generator')
}

/** Runs a handler, and turns what it returns, yields or throws into the run's answer. */
export class Execution {
  constructor (private readonly parts: ExecutionParts, private readonly provision: Provision, private readonly run: Work, private readonly ctx: HandlerContext) {}

  start (input: unknown): void {
    try {
      const result = this.provision.handler(input, spreadable(this.ctx))
      if (isThenable(result)) {
        Promise.resolve(result).then(value => { this.returned(value) }, err => { this.threw(err) })
      } else {
        this.returned(result)
      }
    } catch (err) {
      this.threw(err)
    }
  }

  /** Apart from `start`, since a closure there would cost every call its scope. */
  startWithin (span: OpenSpan, input: unknown): void {
    span.within(() => { this.start(input) })
  }

  private returned (value: unknown): void {
    if (isSequence(value)) {
      this.settle(this.pump(value))
    } else if (this.provision.output !== undefined || this.ctx.commit !== undefined) {
      this.settle(this.checkAndFinish(value))
    } else {
      this.run.finish(value)
      this.provision.turnstile.leave()
    }
  }

  private settle (work: Promise<void>): void {
    work.then(() => { this.provision.turnstile.leave() }, err => { this.threw(err) })
  }

  private async checkAndFinish (value: unknown): Promise<void> {
    const verdict = this.provision.output?.check(value) ?? { value }
    const result = this.passed(isThenable(verdict) ? await verdict : verdict)
    if (this.ctx.commit !== undefined) { await this.commit(result) }
    this.run.finish(result)
  }

  /** A call that was cancelled, or whose result cannot be sent, writes nothing. */
  private async commit (result: unknown): Promise<void> {
    encode(result, OUTPUT)
    if (this.run.working) { await this.ctx.commit?.() }
  }

  private async pump (items: AsyncIterable<unknown> | Generator): Promise<void> {
    const returned = await this.drain(items)
    // A generator's return value is no item, unless it is a handoff's answer.
    const answer = this.ctx.handoffs?.answer
    if (answer !== undefined && Object.is(answer.value, returned) && this.run.working) { await this.drain(returned instanceof Relayed ? returned : [returned]) }
    if (!this.run.working) { return }
    if (this.ctx.commit !== undefined) { await this.commit(undefined) }
    this.run.end()
  }

  /** As `for await`, but it resolves to what the generator returned. */
  private async drain (items: AsyncIterable<unknown> | Iterable<unknown>): Promise<unknown> {
    const { run, provision: { output } } = this
    const isAsync = Symbol.asyncIterator in items
    const iterator = isAsync ? items[Symbol.asyncIterator]() : items[Symbol.iterator]()
    for (;;) {
      const step = await iterator.next()
      if (step.done === true) { return step.value }
      let goesOn = false
      try {
        const item = isAsync ? step.value : await step.value
        const room = run.yield(output === undefined ? item : this.passed(await output.check(item)))
        if (room !== undefined) { await room }
        goesOn = run.working
      } finally {
        if (!goesOn) { await iterator.return?.() }
      }
      if (!goesOn) { return undefined }
    }
  }

  private passed (verdict: Verdict): unknown {
    if (verdict.issues === undefined) { return verdict.value }
    const { text, issues } = describeIssues('output', verdict.issues)
    throw new ReachError('INVALID_OUTPUT', `${this.label} ran, but its result does not fit its schema: ${text}.`, { details: { issues } })
  }

  private threw (err: unknown): void {
    const { run, parts } = this
    if (run.deadline <= parts.clock.monotonic()) {
      run.expire()
    } else if (run.working) {
      try {
        parts.failed(run, this.failure(err))
      } catch {
        // Its getters are the handler's own code too.
        parts.failed(run, this.failure('it threw a value that cannot be read'))
      }
    }
    this.provision.turnstile.leave()
  }

  /**
   * An error that the handler made itself keeps its code. One from a call that it made does not:
   * the caller would read NO_PROVIDER, say, as proof that nothing ran.
   */
  private failure (err: unknown): Failure {
    if (err instanceof StatementRefused) { return rolledBack(this.run.arrival.capability, err) }
    if (err instanceof ReachError && err.details.traceId === undefined) { return err }
    const marks = (err instanceof ReachError ? { expected: err.details.expected } : err) as { retryable?: unknown, expected?: unknown } | null | undefined
    const [retryable, details] = [marks?.retryable === true, marks?.expected === true ? { expected: true } : undefined]
    return { code: 'HANDLER_FAILED', message: `${this.label} failed: ${messageOf(err)}`, retryable, details, cause: err }
  }

  private get label (): string {
    return `"${this.run.arrival.capability}" on "${this.parts.name}"`
  }
}
