import type { ReachError } from '../../protocols/reach-error.ts'
import type { Mapping } from '../expressions/mapping.ts'
import type { FindOptions, ProvideOptions, Provided, ProviderRef, SessionRef, TraceOptions } from '../interface.ts'

export type { Mapping }

/** One task to submit. It has either a `capability` or an `intent`. */
export interface WorkflowAction extends FindOptions {
  capability?: string
  intent?: string
  /** Text is CEL, over `input`, `errors`, and the results of the steps that it needs, each under its name. */
  input?: Mapping
  /** CEL that gives the task's idempotency key. */
  key?: string
  /** Milliseconds, or text such as `30s`. It counts the wait for a provider too. Default: none. */
  timeout?: number | string
}

export interface WorkflowStep extends WorkflowAction {
  needs?: string | string[]
  /** CEL. If it is false the step is skipped, and its result is null. */
  if?: string
  /** CEL that gives a list. The step runs for each `item` and its `index`, and its result is a list. */
  map?: string
  /** How many items run at once. Default: 64. */
  concurrency?: number
  /** Runs if the step fails. Its input may use `error`, and defaults to the step's. */
  fallback?: string | WorkflowAction
  /** What a failure does once any fallback has failed too. `continue` makes the result null. Default: `stop`. */
  onFailure?: 'stop' | 'continue'
}

export interface WorkflowDefinition {
  name?: string
  description?: string
  steps: Record<string, WorkflowStep>
  /** Default: every step's result, under its name. */
  output?: Mapping
}

/** With an `index`, it concerns one item of a `map`. */
export type WorkflowEvent = { step: string, index?: number } & (
  { type: 'submitted', capability: string, task: string } |
  { type: 'routed', provider: ProviderRef } |
  /** `reused` means that it had finished before this run resumed. */
  { type: 'succeeded', value: unknown, reused: boolean } |
  /** `fallback` is a failure after which the fallback runs. */
  { type: 'failed' | 'fallback', error: ReachError } |
  { type: 'skipped' | 'cancelled' }
)

export interface WorkflowRunOptions extends TraceOptions {
  /** Running again with the same id, within 3 days, goes on from where that run ended. Default: a random one. */
  id?: string
  /** With no `id`: takes up a run of the same workflow and input that this agent began with `resume`, and did not live to end. */
  resume?: boolean
  session?: string | SessionRef
  /** Cancels the run. */
  signal?: AbortSignal
  onProgress?(value: unknown, from: { step: string, index?: number }): void
}

export interface WorkflowRun<Output = unknown> {
  readonly id: string
  /** Rejects with the error of the step that stopped it, which `details.step` names. */
  result(): Promise<Output>
  /** Replays what has happened, then follows the run. It ends when the run does, however that went. */
  events(): AsyncIterableIterator<WorkflowEvent>
  /** Cancels the steps that are running, and starts no more. */
  cancel(): Promise<void>
}

export interface Workflow<Output = unknown> {
  run(input?: unknown, options?: WorkflowRunOptions): Promise<WorkflowRun<Output>>
  /** Offers it as a capability. When it is submitted as a task, it resumes by itself after a restart. */
  provide(name: string, options?: ProvideOptions): Promise<Provided>
}
