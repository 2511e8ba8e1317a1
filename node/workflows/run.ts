import { toFailure, toReachError } from '../../protocols/failure.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import { Errand } from './errand.ts'
import type { ErrandParts, Position } from './errand.ts'
import type { WorkflowEvent, WorkflowRun } from './interface.ts'
import type { Action, Plan, Step } from './plan.ts'

const MAX_ITEMS = 10_000

type Variables = Record<string, unknown>

export interface RunParts extends Omit<ErrandParts, 'halted' | 'emit'> {
  /** Awaited before the outcome is told. `isOver` is false if the run was only left, to be resumed. */
  ended(isOver: boolean): Promise<void>
}

function asError (err: unknown): ReachError {
  return err instanceof ReachError ? err : toReachError(toFailure(err, 'HANDLER_FAILED'))
}

/** Walks a plan. It keeps nothing of its own: after a restart it walks again, and finds its tasks where they were. */
export class Run implements WorkflowRun {
  readonly #plan: Plan
  readonly #input: unknown
  readonly #parts: ErrandParts
  readonly #halting = sharedController()
  readonly #results = new Map<string, unknown>()
  readonly #errors = new Map<string, Pick<ReachError, 'code' | 'message'> & { index?: number }>()
  readonly #events: WorkflowEvent[] = []
  readonly #result: Promise<unknown>
  #changed?: PromiseWithResolvers<void>
  #isLeft = false
  #hasEnded = false

  constructor (readonly id: string, plan: Plan, input: unknown, parts: RunParts) {
    this.#plan = plan
    this.#input = input ?? null
    const onProgress: ErrandParts['onProgress'] = (value, from) => {
      Promise.resolve().then(() => parts.onProgress?.(value, from)).catch(cause => {
        this.#halting.abort(new ReachError('CANCELLED', 'the workflow was cancelled, because its onProgress threw.', { cause, details: { run: id } }))
      })
    }
    this.#parts = { ...parts, onProgress, halted: this.#halting.signal, emit: event => { this.#emit(event) } }
    this.#result = this.#walk().finally(async () => parts.ended(!this.#isLeft)).finally(() => {
      this.#hasEnded = true
      this.#changed?.resolve()
    })
    this.#result.catch(() => {})
  }

  async result (): Promise<unknown> {
    return this.#result
  }

  async * events (): AsyncIterableIterator<WorkflowEvent> {
    for (let next = 0; next < this.#events.length || !this.#hasEnded;) {
      if (next < this.#events.length) { yield this.#events[next++] } else { await (this.#changed ??= Promise.withResolvers<void>()).promise }
    }
  }

  async cancel (): Promise<void> {
    this.#halting.abort(new ReachError('CANCELLED', 'the workflow was cancelled.', { details: { run: this.id } }))
    await this.#result.catch(() => {})
  }

  /** Stops walking, and lets the running tasks go on. */
  leave (): void {
    if (this.#halting.signal.aborted) { return }
    this.#isLeft = true
    this.#halting.abort(new ReachError('STOPPED', `this agent stopped before the workflow ended. Running it again with the id "${this.id}" resumes it.`, { details: { run: this.id } }))
  }

  async #walk (): Promise<unknown> {
    const { steps, output } = this.#plan
    const walks = new Map<string, Promise<void>>()
    for (const step of steps) { walks.set(step.name, Promise.all(step.needs.map(async need => walks.get(need))).then(async () => this.#step(step))) }
    await Promise.all(walks.values())
    this.#halting.signal.throwIfAborted()
    const results = Object.fromEntries(Object.keys(this.#plan.definition.steps).map(name => [name, this.#results.get(name) ?? null]))
    try {
      return output === undefined ? results : output({ ...results, input: this.#input, errors: Object.fromEntries(this.#errors) })
    } catch (err) {
      throw new ReachError('INVALID_OUTPUT', `every step has ended, but the workflow's output failed: ${asError(err).message}`, { details: { run: this.id } })
    }
  }

  /** Never rejects: a failure that stops the run aborts its signal. */
  async #step (step: Step): Promise<void> {
    if (this.#halting.signal.aborted) { return }
    const at = { step: step.name }
    const variables = {
      ...Object.fromEntries([...step.reads].map(name => [name, this.#results.get(name) ?? null])),
      input: this.#input,
      errors: Object.fromEntries([...this.#errors].filter(([name]) => this.#plan.graph.follows(step.name, name)))
    }
    try {
      if (step.condition?.(variables) === false) { return this.#emit({ ...at, type: 'skipped' }) }
      this.#results.set(step.name, await (step.list === undefined ? this.#item(step, at, variables) : this.#map(step, step.list(variables), variables)))
    } catch (err) {
      this.#fail(step, at, asError(err))
    }
  }

  async #map (step: Step, list: unknown, variables: Variables): Promise<unknown[]> {
    if (!Array.isArray(list)) { throw new ReachError('INVALID_INPUT', 'its map must give a list.') }
    if (list.length > MAX_ITEMS) { throw new ReachError('TOO_LARGE', `its map gave ${list.length} items, and the limit is ${MAX_ITEMS}. Give each task several.`) }
    const results: unknown[] = list.map(() => null)
    let next = 0
    await Promise.all(Array.from({ length: Math.min(step.concurrency, list.length) }, async () => {
      for (let index = next++; index < list.length && !this.#halting.signal.aborted; index = next++) {
        results[index] = await this.#item(step, { step: step.name, index }, { ...variables, item: list[index], index }) ?? null
      }
    }))
    if (!this.#halting.signal.aborted) { this.#emit({ step: step.name, type: 'succeeded', value: results, reused: false }) }
    return results
  }

  /** Resolves to the result, or to null once a failure has been dealt with. */
  async #item (step: Step, at: Position, variables: Variables): Promise<unknown> {
    let errand: Errand | undefined
    const attempt = async (action: Action, scope: Variables): Promise<unknown> => {
      errand = undefined
      const build = action.input ?? step.action.input
      errand = new Errand(this.#parts, at, action, { input: build === undefined ? scope.item : build(scope), key: action.key?.(scope), isFallback: action !== step.action })
      const { value, reused } = await errand.perform()
      this.#emit({ ...at, type: 'succeeded', value, reused })
      return value
    }
    try {
      return await attempt(step.action, variables).catch(async err => {
        const error = asError(err)
        if (step.fallback === undefined || this.#isHalted(error)) { throw error }
        await errand?.pass(error)
        this.#emit({ ...at, type: 'fallback', error })
        return attempt(step.fallback, { ...variables, error: { code: error.code, message: error.message } })
      })
    } catch (err) {
      const error = asError(err)
      const goesOn = this.#fail(step, at, error)
      if (!this.#isLeft) { await (goesOn ? errand?.pass(error) : errand?.withdraw())?.catch(cause => { this.#halt(at, asError(cause)) }) }
      return null
    }
  }

  /** Returns whether the run goes on. */
  #fail (step: Step, at: Position, error: ReachError): boolean {
    if (this.#isHalted(error)) {
      if (!this.#isLeft) { this.#emit({ ...at, type: 'cancelled' }) }
      return false
    }
    this.#emit({ ...at, type: 'failed', error })
    // A map's error is that of its first item to have one, whichever failed sooner, so that a resumed run sees the same.
    if ((at.index ?? 0) < (this.#errors.get(step.name)?.index ?? Infinity)) { this.#errors.set(step.name, { code: error.code, message: error.message, ...at.index === undefined ? {} : { index: at.index } }) }
    if (step.onFailure === 'stop') { this.#halt(at, error) }
    return step.onFailure === 'continue'
  }

  #halt (at: Position, cause: ReachError): void {
    const item = at.index === undefined ? '' : `, item ${at.index},`
    this.#halting.abort(new ReachError(cause.code, `step "${at.step}"${item} failed: ${cause.message}`, { cause, retryable: false, details: { ...cause.details, ...at, run: this.id } }))
  }

  /** This agent's own stopping is no step's failure. */
  #isHalted ({ code, details }: ReachError): boolean {
    if (code === 'STOPPED' && details.task === undefined) { this.leave() }
    return this.#halting.signal.aborted
  }

  #emit (event: WorkflowEvent): void {
    this.#events.push(event)
    this.#changed?.resolve()
    this.#changed = undefined
  }
}
