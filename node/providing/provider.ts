import { types } from 'node:util'
import { z } from 'zod'
import { isService } from '../../protocols/call/frames.ts'
import { admitsTenant, breakerShape, capability, jsonObject } from '../../protocols/card.ts'
import { quote } from '../../protocols/field-path.ts'
import { capabilityName } from '../../protocols/names.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { callback, checkSettings, settings } from '../options.ts'
import { Guard } from '../policy/guard.ts'
import { describeFailure } from '../telemetry/calls-served.ts'
import { HandlerContext } from './context.ts'
import { Execution } from './execution.ts'
import { RateLimit, rateSetting } from './rate-limit.ts'
import { SchemaCompiler, describeIssues } from './schema.ts'
import { Turnstile } from './turnstile.ts'
import type { ContextParts } from './context.ts'
import type { ExecutionParts, Provision } from './execution.ts'
import type { Verdict } from './schema.ts'
import type { Work } from './work.ts'
import type { Events } from '../../protocols/events.ts'
import type { Publisher } from '../discovery/publisher.ts'
import type { Identity } from '../identity/identity.ts'
import type { Provided } from '../interface.ts'
import type { Member } from '../member/member.ts'
import type { Quota } from '../policy/quota.ts'
import type { Recorder } from '../recording/recorder.ts'
import type { Schema } from '../schema-types.ts'

const DEFAULT_QUEUE = 256

const schema = z.custom<Schema>(value => jsonObject.safeParse(value).success || (typeof value === 'function' && '~standard' in value), 'must be a Standard Schema, such as zod\'s, or a JSON Schema').optional()

const provideArguments = z.object({
  name: capabilityName,
  options: settings({
    ...capability.omit({ name: true, store: true, unwell: true }).shape,
    input: schema,
    output: schema,
    concurrency: z.number().int().positive().or(z.literal(Infinity)).default(Infinity),
    queue: z.number().int().nonnegative().default(DEFAULT_QUEUE),
    rate: rateSetting.optional(),
    health: callback<() => unknown>().optional(),
    breaker: z.preprocess(value => value === false ? null : value, settings(breakerShape).nullable()).transform(own => own ?? false as const).optional()
  }),
  handler: callback<Provision['handler']>()
})

export interface ProviderParts extends ContextParts {
  events: Events
  identity: Identity
  member: Member
  publisher: Publisher
  allowedTenants: string[]
}

/** The capabilities that this agent provides, and the one pipeline that every call to them passes: permission, quota, schema, limits, handler. */
export class Provider {
  readonly provisions = new Map<string, Provision>()
  recorder?: Recorder = undefined
  readonly guard: Guard
  private readonly schemas = new SchemaCompiler()
  private readonly executionParts: ExecutionParts
  /** Names whose schemas are still compiling, each with the `provide` that holds it. */
  private readonly preparing = new Map<string, object>()
  private closed = false

  constructor (private readonly parts: ProviderParts) {
    const { policy, callee } = parts.member
    this.guard = new Guard({ ...parts, policy })
    policy.onChange(() => {
      this.guard.review(callee.runs.filter(({ arrival }) => !isService(arrival.capability)))
      for (const name of this.provisions.keys()) {
        const barred = this.guard.barred(name)
        if (barred !== undefined) { parts.events.emit('warning', barred) }
      }
    })
    this.executionParts = {
      name: parts.identity.name,
      clock: parts.clock,
      failed (run, failure) {
        if (run.arrival.isNotice) { parts.events.emit('warning', describeFailure(run, failure)) }
        run.fail(failure)
      }
    }
  }

  async provide (given: { name: unknown, options: unknown, handler: unknown }): Promise<Provided> {
    const { identity, publisher, clock } = this.parts
    const { name, handler, options: { concurrency, queue, rate, health, streams = types.isGeneratorFunction(handler), ...described } } = checkSettings(provideArguments, given, `provide(${quote(String(given.name))})`)
    if (this.provisions.has(name) || this.preparing.has(name)) { throw new ReachError('INVALID_CONFIG', `"${identity.name}" already provides "${name}". Withdraw that first.`) }
    this.preparing.set(name, given)
    const release = (): boolean => this.preparing.get(name) === given && this.preparing.delete(name)
    const [input, output] = await Promise.all([this.schemas.compile(described.input, 'input', name), this.schemas.compile(described.output, 'output', name)]).catch(err => {
      release()
      throw err
    })
    if (!release()) { return { withdraw: async () => {} } }
    if (this.closed) { throw new ReachError('STOPPED', `"${identity.name}" has stopped, and cannot provide "${name}".`) }
    if (!identity.credential.provide) { throw new ReachError('DENIED', `"${identity.name}" joined with an invite for callers only, and cannot provide "${name}". It needs another invite.`) }
    this.guard.checkProvides(name)
    const provision = { handler, health, input, output, turnstile: new Turnstile({ concurrency, queue, pace: rate && new RateLimit(rate, clock) }, this.parts), terms: { ...described, concurrency } }
    const findable = publisher.add({ name, ...described, ...streams && { streams }, concurrency: concurrency === Infinity ? undefined : concurrency, input: input?.json, output: output?.json, store: this.parts.tasks.storeId })
    this.provisions.set(name, provision)
    this.parts.tasks.provided()
    await findable
    return { withdraw: async () => { if (this.provisions.get(name) === provision) { await this.withdraw(name) } } }
  }

  /** Calls that have arrived still run. */
  async withdraw (name: string): Promise<void> {
    this.preparing.delete(name)
    if (this.provisions.delete(name)) { await this.parts.publisher.remove(name) }
  }

  /** Takes no more calls. */
  close (): void {
    this.closed = true
    this.provisions.clear()
  }

  /** Whether a member may ask anything of this agent. One that may not is counted. */
  admits (caller: Work['caller']): boolean {
    const { identity, allowedTenants, events } = this.parts
    const isAdmitted = caller.kind === 'agent' && admitsTenant(identity.credential, allowedTenants, caller.tenant)
    if (!isAdmitted) { events.refuse('tenant', caller.id) }
    return isAdmitted
  }

  serve (run: Work, input: unknown): void {
    const { identity } = this.parts
    const { caller, arrival: { capability } } = run
    const provision = this.provisions.get(capability)
    this.parts.served.arrived(run, input, provision !== undefined)
    if (!this.admits(caller)) {
      run.refuse({ code: 'DENIED', message: `the provider of ${quote(capability)} is closed to tenant "${caller.tenant}". Its allowedTenants option can open it.` })
    } else if (provision === undefined) {
      run.refuse({ code: 'NO_PROVIDER', message: `"${identity.name}" does not provide ${quote(capability)}.` })
    } else {
      const clearance = this.guard.clear(run, input, provision)
      if (clearance?.quota !== undefined) { this.meter(clearance.quota, provision, run, input) } else if (clearance !== undefined) { this.pass(provision, run, input) }
    }
  }

  private meter (quota: Quota, provision: Provision, run: Work, input: unknown): void {
    this.guard.quotas.spend(quota, run, () => { this.pass(provision, run, input) })
  }

  private pass (provision: Provision, run: Work, input: unknown): void {
    this.recorder?.watch(run, input)
    if (provision.input === undefined) { this.admit(provision, run, input) } else { this.check(provision, run, () => provision.input?.check(input) ?? { value: input }) }
  }

  private check (provision: Provision, run: Work, check: () => Verdict | Promise<Verdict>): void {
    const threw = (cause: unknown): void => { run.fail({ code: 'HANDLER_FAILED', message: `the input schema of ${this.label(run)} threw: ${messageOf(cause)}`, cause }) }
    const checked = (verdict: Verdict): void => {
      if (verdict.issues === undefined) {
        if (run.working) { this.admit(provision, run, verdict.value) }
        return
      }
      const { text, issues } = describeIssues('input', verdict.issues)
      run.refuse({ code: 'INVALID_INPUT', message: `${this.label(run)} refused the input: ${text}.`, details: { issues } })
    }
    try {
      const verdict = check()
      if (verdict instanceof Promise) { verdict.then(checked).catch(threw) } else { checked(verdict) }
    } catch (err) {
      threw(err)
    }
  }

  private admit (provision: Provision, run: Work, input: unknown): void {
    const { turnstile } = provision
    run.crowd = turnstile
    if (turnstile.tryEnter()) {
      run.accept()
      this.execute(provision, run, input)
      return
    }
    const isQueued = turnstile.wait(run, this.label(run), () => {
      this.parts.served.hadTurn(run)
      this.execute(provision, run, input)
    })
    if (isQueued) {
      run.accept()
      this.parts.events.emit('queued', { capability: run.arrival.capability, waiting: turnstile.length, ...turnstile.isFlooded && { flooded: true } })
    }
  }

  private label (run: Work): string {
    return `"${run.arrival.capability}" on "${this.parts.identity.name}"`
  }

  private execute (provision: Provision, run: Work, input: unknown): void {
    const { events } = this.parts
    if (events.wants('run:start') || events.wants('run:end')) { this.report(run) }
    const execution = new Execution(this.executionParts, provision, run, new HandlerContext(run, this.parts))
    if (run.span === undefined) { execution.start(input) } else { execution.startWithin(run.span, input) }
  }

  private report (run: Work): void {
    const { events, clock } = this.parts
    const { caller: { id, name, tenant }, arrival: { capability, traceId } } = run
    const event = { run: run.name, capability, traceId, caller: { id, name, tenant } }
    const startedAt = clock.monotonic()
    run.onDone = error => { events.emit('run:end', { ...event, ms: clock.monotonic() - startedAt, error }) }
    events.emit('run:start', event)
  }
}
