import { Fifo } from '../../../protocols/fifo.ts'
import { KiB, MiB } from '../../../protocols/limits.ts'
import { ReachError, isErrorCode } from '../../../protocols/reach-error.ts'
import { unknownType } from './frames.ts'
import type { Frame } from './frames.ts'
import type { Line } from './line.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Context, HandoffOptions } from '../../index.ts'
import type { Caller } from '../core/caller.ts'

/** A client should wait for `more` once it is this many items ahead, or this many characters. */
const WINDOW = 64
const WINDOW_SIZE = 256 * KiB
/** Of all the items of one socket that their callers have not yet taken. */
const MAX_WAITING = 128 * MiB
const ITEM_OVERHEAD = 64

interface Run {
  ctx: Context
  capability: string
  isIdempotent: boolean
  /** What the handler gives: the result, or the items. */
  answer: PromiseWithResolvers<unknown>
  items?: Fifo<{ value: unknown, size: number }>
  ending?: { error?: unknown }
  wake?(): void
}

/** An error with no code is as one that a handler threw. */
function errorOf ({ code, message, retryable, details }: NonNullable<Frame['error']> = { message: 'the client gave no reason' }): Error {
  return isErrorCode(code) ? new ReachError(code, message, { retryable, details }) : Object.assign(new Error(message), { retryable, expected: details?.expected })
}

/** The calls that one socket's client is serving. */
export class Runs {
  private readonly open = new Map<number, Run>()
  private last = 0
  private waiting = 0
  private onIdle?: () => void

  constructor (private readonly line: Line, private readonly events: Events) {}

  get size (): number {
    return this.open.size
  }

  /** For the calls that a run makes, which inherit its deadline, cancellation, trace and session. */
  context (id: number): Context {
    const run = this.open.get(id)
    if (run === undefined) { throw new ReachError('CANCELLED', `run ${id} has ended, and can make no more calls.`) }
    return run.ctx
  }

  async start (capability: string, isIdempotent: boolean, input: unknown, ctx: Context): Promise<unknown> {
    const { line } = this
    while (line.backlog !== undefined) { await line.backlog }
    const { caller, signal, traceId, traceparent, tracestate, timeLeft, session, metadata, taskId, key, attempt, handedOff } = ctx
    signal.throwIfAborted()
    if (!line.isOpen) { throw new ReachError('UNAVAILABLE', `the program that provided "${capability}" has left. The call did not reach it.`) }
    const id = ++this.last
    const run: Run = { ctx, capability, isIdempotent, answer: Promise.withResolvers() }
    this.open.set(id, run)
    signal.addEventListener('abort', () => {
      this.fail(id, signal.reason)
      this.discard(run)
    })
    const context = { caller, traceId, traceparent, tracestate, timeLeft: timeLeft === Infinity ? undefined : Math.round(timeLeft), session: session?.id, metadata, taskId, key, attempt, handedOff }
    line.send({ type: 'run', run: id, capability, input, context })
    return run.answer.promise
  }

  /** A frame for a run that has been cancelled may have crossed the news of that, and is ignored. */
  take (id: number, frame: Frame, size: number, caller: Caller): void {
    const run = this.open.get(id)
    if (run === undefined) { return }
    const { type, value } = frame
    if (type === 'progress') { return run.ctx.progress(value) }
    if (type === 'item') { return this.queue(id, run, value, size + ITEM_OVERHEAD) }
    if (type === 'error') { return this.settle(id, run, { error: errorOf(frame.error) }) }
    if (type === 'end') {
      this.streamed(id, run)
    } else if (run.items !== undefined) {
      throw new ReachError('INVALID_INPUT', 'a run that has sent items ends with "end" or "error".')
    } else if (type === 'result') {
      run.answer.resolve(value)
    } else if (type === 'handoff') {
      caller.rights.check('call', frame.capability)
      run.answer.resolve(run.ctx.handoff(frame.capability, frame.input, caller.placed(frame.options as HandoffOptions)))
    } else {
      throw unknownType(type, ['result', 'item', 'end', 'progress', 'handoff', 'error'])
    }
    this.settle(id, run, {})
  }

  /** Ends a run from this side, and tells the client. */
  fail (id: number, error: unknown): void {
    const run = this.open.get(id)
    if (run === undefined) { return }
    this.line.send({ type: 'cancel', run: id, error: error instanceof ReachError ? error : undefined })
    this.settle(id, run, { error })
  }

  /** The client has gone. As after any crash, a task or an idempotent call is tried again, and no other. */
  close (): void {
    for (const [id, run] of this.open) {
      const message = `the program that provides "${run.capability}" left its gateway while the call was running.`
      const isTask = run.ctx.taskId !== undefined
      this.settle(id, run, { error: run.isIdempotent && !isTask ? new ReachError('UNAVAILABLE', message) : new ReachError('OUTCOME_UNKNOWN', message, { retryable: isTask }) })
    }
  }

  async idle (): Promise<void> {
    if (this.open.size > 0) { await new Promise<void>(resolve => { this.onIdle = resolve }) }
  }

  private settle (id: number, run: Run, ending: NonNullable<Run['ending']>): void {
    this.open.delete(id)
    run.ending = ending
    if ('error' in ending) { run.answer.reject(ending.error) }
    run.wake?.()
    if (this.open.size === 0) { this.onIdle?.() }
  }

  private queue (id: number, run: Run, value: unknown, size: number): void {
    if (this.waiting >= MAX_WAITING) {
      this.events.refuse('gateway items')
      throw new ReachError('TOO_LARGE', `the client has sent ${MAX_WAITING / MiB} MiB of items that their callers have not yet taken. It should wait for "more".`)
    }
    this.waiting += size
    this.streamed(id, run).push({ value, size })
    run.wake?.()
  }

  private streamed (id: number, run: Run): NonNullable<Run['items']> {
    if (run.items === undefined) { run.answer.resolve(this.items(id, run)) }
    return (run.items ??= new Fifo())
  }

  private async * items (id: number, run: Run): AsyncGenerator<unknown> {
    let [count, size] = [0, 0]
    try {
      for (;;) {
        const item = run.items?.shift()
        if (item !== undefined) {
          this.waiting -= item.size
          yield item.value
          if (++count < WINDOW / 2 && (size += item.size) < WINDOW_SIZE / 2) { continue }
          if (run.ending === undefined) { this.line.send({ type: 'more', run: id, count }) }
          count = size = 0
        } else if (run.ending === undefined) {
          await new Promise<void>(resolve => { run.wake = resolve })
        } else {
          if ('error' in run.ending) { throw run.ending.error }
          return
        }
      }
    } finally {
      this.fail(id, new ReachError('CANCELLED', 'the caller takes no more items.'))
      this.discard(run)
    }
  }

  /** What is thrown away must not leave the rest looking whole. */
  private discard (run: Run): void {
    for (let item; (item = run.items?.shift()) !== undefined;) {
      this.waiting -= item.size
      run.ending = { error: run.ctx.signal.reason }
    }
  }
}
