import { within } from '../../protocols/clock.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { hasEnded } from '../../protocols/task.ts'
import { headersOf } from '../../protocols/trace.ts'
import { digest } from '../tasks/digest.ts'
import type { WorkflowEvent, WorkflowRunOptions } from './interface.ts'
import type { Notes } from './notes.ts'
import type { Outreach } from './outreach.ts'
import type { Action } from './plan.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { TraceHeaders } from '../../protocols/trace.ts'
import type { Origin } from '../calling/verbs.ts'
import type { Task } from '../tasks/interface.ts'
import type { Tasks } from '../tasks/tasks.ts'
import type { Tracer } from '../telemetry/tracer.ts'

export interface ErrandParts extends Pick<WorkflowRunOptions, 'onProgress'> {
  clock: Clock
  tasks: Tasks
  outreach: Outreach
  tracer: Tracer
  /** Stands for the run in refs and notes. */
  run: string
  notes: Notes
  origin: Origin
  /** Aborts when the run ends early. */
  halted: AbortSignal
  emit(event: WorkflowEvent): void
}

export type Position = Pick<WorkflowEvent, 'step' | 'index'>

/** One task of a run. Its ref follows from the run, its place there and its input, so a run that starts again opens the same task. */
export class Errand {
  private readonly ref: string
  private task?: Task

  constructor (private readonly parts: ErrandParts, private readonly at: Position, private readonly action: Action, private readonly given: { input: unknown, key: unknown, isFallback: boolean }) {
    this.ref = digest(parts.run, at.step, at.index, action.capability, action.intent, action.choice, given)
  }

  async perform (): Promise<{ value: unknown, reused: boolean }> {
    const { parts: { tracer, origin }, at: { step, index } } = this
    return tracer.around('step', index === undefined ? step : `${step}[${index}]`, headersOf(origin), undefined, async span => this.submit(headersOf(span)))
  }

  private async submit (trace: TraceHeaders): Promise<{ value: unknown, reused: boolean }> {
    const { parts: { clock, outreach, notes, origin, halted, emit }, action: { timeout, choice }, given: { input, key }, ref } = this
    const passed = notes.known.get(`passed ${ref}`)
    if (passed !== undefined) {
      const { code, message, details } = JSON.parse(passed) as ReachError
      throw new ReachError(code, message, { details })
    }
    if (key !== undefined && typeof key !== 'string') { throw new ReachError('INVALID_INPUT', 'its key must be text.') }
    const capability = await this.capability()
    halted.throwIfAborted()
    const task = this.task = await outreach.submit(capability, input, { ...choice, key, ref, ...trace }, origin)
    if (task.state === 'succeeded') { return { value: await task.result(), reused: true } }
    emit({ ...this.at, type: 'submitted', capability, task: task.id })
    try {
      return { value: await (timeout === undefined ? this.follow(task, halted) : within(clock, timeout, halted, async signal => this.follow(task, signal))), reused: false }
    } catch (err) {
      if (halted.aborted || !(err instanceof DOMException)) { throw err }
      const why = task.state === 'pending' ? `found no provider within ${timeout} ms` : `gave no result within ${timeout} ms, and was cancelled. It may have run`
      await task.cancel()
      throw new ReachError('TIMEOUT', `"${capability}" ${why}.`, { details: { task: task.id, capability } })
    }
  }

  /** The run goes on past this failure. Were it to end otherwise after a restart, both branches would run. */
  async pass ({ code, message }: ReachError): Promise<void> {
    await this.parts.notes.write(`passed ${this.ref}`, JSON.stringify({ code, message, details: { task: this.task?.id } }))
  }

  /** The run ends here. If it is run again, this task is tried again, unless it turns out to have succeeded. */
  async withdraw (): Promise<void> {
    const { task } = this
    if (task === undefined) { return }
    await Promise.all([this.parts.notes.write(`withdrawn ${this.ref}`, ''), task.cancel()])
  }

  private async capability (): Promise<string> {
    const { parts: { notes, outreach, halted }, action: { capability, intent = '', choice: { tenant } } } = this
    const name = `intent ${digest(this.at.step, intent, tenant)}`
    const known = capability ?? notes.known.get(name)
    if (known !== undefined) { return known }
    const found = await outreach.resolve(intent, { tenant, signal: halted })
    // Of a map's items, the first to find it decides for all.
    const decided = notes.known.get(name) ?? found
    notes.known.set(name, decided)
    await notes.write(name, decided)
    return decided
  }

  private async follow (task: Task, signal: AbortSignal): Promise<unknown> {
    const { parts: { tasks, notes, emit, onProgress }, at, ref } = this
    let from = 0
    if (notes.known.has(`withdrawn ${ref}`)) {
      for await (const { index } of task.events({ signal })) { from = index + 1 }
      // Forgotten last, since a crash in between must not leave a cancelled task that looks like a failure of its own.
      if (task.state !== 'succeeded') { await tasks.control.retry(task.id) }
      await notes.write(`withdrawn ${ref}`)
    }
    if (hasEnded(task.state)) { return task.result() }
    for await (const event of task.events({ from, signal })) {
      if (event.type === 'routed') { emit({ ...at, type: 'routed', provider: event.provider }) }
      if (event.type === 'progress') { onProgress?.(event.value, at) }
      // This spares a second decoding. A generator's result is its items, which this event does not hold.
      if (event.type === 'succeeded' && event.value !== undefined) { return event.value }
    }
    return task.result()
  }
}
