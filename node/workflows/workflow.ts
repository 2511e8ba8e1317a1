import { z } from 'zod'
import { ReachError } from '../../protocols/reach-error.ts'
import { headersOf } from '../../protocols/trace.ts'
import { INPUT, decode, encode } from '../../protocols/value/codec.ts'
import { contextShape, traceShape } from '../calling/call-context.ts'
import { unsent } from '../calling/verbs.ts'
import { callback, checkSettings, settings } from '../options.ts'
import { digest } from '../tasks/digest.ts'
import { loadPlan } from './load.ts'
import { Notes } from './notes.ts'
import { Run } from './run.ts'
import type { Workflow, WorkflowRunOptions } from './interface.ts'
import type { Outreach } from './outreach.ts'
import type { Plan } from './plan.ts'
import type { Origin } from '../calling/verbs.ts'
import type { ProvideOptions, Provided } from '../interface.ts'
import type { Platform } from '../platform/platform.ts'
import type { HandlerContext } from '../providing/context.ts'
import type { Sessions } from '../sessions/sessions.ts'
import type { Tasks } from '../tasks/tasks.ts'
import type { Tracer } from '../telemetry/tracer.ts'

const runOptions = settings({
  id: z.string().min(1).max(256).optional(),
  resume: z.boolean().default(false),
  session: contextShape.session,
  ...traceShape,
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: callback<NonNullable<WorkflowRunOptions['onProgress']>>().optional()
})

export interface WorkflowParts {
  /** The agent's peer id. */
  id: string
  platform: Platform
  tasks: Tasks
  outreach: Outreach
  sessions: Sessions
  tracer: Tracer
  /** The ids of the runs with `resume` that are under way here. */
  resumable: Set<string>
}

export async function openWorkflow (given: unknown, parts: WorkflowParts): Promise<Workflow> {
  return new PlannedWorkflow(await loadPlan(given, parts.platform.storage), parts)
}

class PlannedWorkflow implements Workflow {
  readonly #plan: Plan
  readonly #parts: WorkflowParts

  constructor (plan: Plan, parts: WorkflowParts) {
    this.#plan = plan
    this.#parts = parts
  }

  async run (given?: unknown, options: WorkflowRunOptions = {}): Promise<Run> {
    const { id: named, resume, session, signal, onProgress, ...lineage } = checkSettings(runOptions, options, 'run')
    const input = decode(encode(given, INPUT))
    const place = this.#parts.sessions.choose(session, undefined)
    const span = this.#parts.tracer.begin('workflow', this.#plan.definition.name ?? 'a workflow', lineage)
    const failed = (err: unknown): void => { span.end({ code: unsent(err).code }) }
    const giveUp = (err: unknown): never => {
      failed(err)
      throw err
    }
    const { id, ended } = named === undefined && resume ? await this.#claim(input).catch(giveUp) : { id: named, ended: async () => {} }
    const cancel = (): void => { void run.cancel() }
    const run: Run = await this.#start(id, input, { traceId: span.traceId, ...headersOf(span), place }, onProgress, async isOver => {
      signal?.removeEventListener('abort', cancel)
      await ended(isOver)
    }, signal).catch(async err => {
      await ended(false)
      return giveUp(err)
    })
    run.result().then(() => { span.end() }, failed)
    if (signal?.aborted === true) { cancel() } else { signal?.addEventListener('abort', cancel) }
    return run
  }

  async provide (name: string, options: ProvideOptions = {}): Promise<Provided> {
    const { description } = this.#plan.definition
    return this.#parts.outreach.provide(name, { description, ...options }, async (input, ctx) => this.#serve(input, ctx).catch(err => { throw unsent(err, ctx) }))
  }

  /** A task's id names its run, so each attempt goes on from the last. */
  async #serve (input: unknown, ctx: HandlerContext): Promise<unknown> {
    const { taskId, signal } = ctx
    const run = await this.#start(taskId && `task ${taskId}`, input, ctx, undefined, async () => {}, signal)
    const onAbort = (): void => {
      this.#parts.tasks.isCalledOff(taskId, signal).catch(() => false).then(async isCalledOff => isCalledOff ? run.cancel() : run.leave()).catch(() => {})
    }
    if (signal.aborted) { onAbort() } else { signal.addEventListener('abort', onAbort) }
    for await (const { step, index, type } of run.events()) { ctx.progress(index === undefined ? { step, type } : { step, index, type }) }
    return run.result()
  }

  async #start (named: string | undefined, input: unknown, origin: Origin, onProgress: WorkflowRunOptions['onProgress'], ended: (isOver: boolean) => Promise<void>, signal?: AbortSignal): Promise<Run> {
    const { platform: { clock }, tasks, outreach, tracer } = this.#parts
    const id = named ?? this.#randomId()
    const run = digest('run', this.#plan.definition.name, id)
    const notes = await Notes.load(tasks, run)
    if (signal?.aborted === true) { throw new ReachError('CANCELLED', 'the workflow was cancelled before it began.', { cause: signal.reason }) }
    return new Run(id, this.#plan, input, { clock, tasks, outreach, tracer, run, notes, origin, onProgress, ended })
  }

  /** Finds a run that an earlier life of this agent left, or else records a new one, for a later life to find. */
  async #claim (input: unknown): Promise<{ id: string, ended(isOver: boolean): Promise<void> }> {
    const { id: agent, tasks, resumable } = this.#parts
    const open = await Notes.load(tasks, digest('open', agent, this.#plan.definition, input))
    const left = [...open.known.keys()].find(id => !resumable.has(id))
    const id = left ?? this.#randomId()
    resumable.add(id)
    if (left === undefined) { await open.write(id, '') }
    return {
      id,
      async ended (isOver) {
        if (isOver) { await open.write(id) }
        resumable.delete(id)
      }
    }
  }

  #randomId (): string {
    return this.#parts.platform.random.bytes(16).toString('hex')
  }
}
