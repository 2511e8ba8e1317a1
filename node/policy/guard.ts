import { toReachError } from '../../protocols/failure.ts'
import { decode } from '../../protocols/value/codec.ts'
import { refusalOf } from './policy.ts'
import { Quotas } from './quotas.ts'
import type { Decision, Verdict } from './decision.ts'
import type { PolicyInForce } from './policy-in-force.ts'
import type { Policy } from './policy.ts'
import type { Quota } from './quota.ts'
import type { Who } from './subject.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Parcel } from '../../protocols/task.ts'
import type { Identity } from '../identity/identity.ts'
import type { Work } from '../providing/work.ts'

/** What one edition says of one caller and one capability. */
export interface Clearance {
  decision: Decision
  quota?: Quota
}

/** Kept with each capability, so that a warm call costs the same under any number of rules. */
export interface Rulings {
  policy: Policy
  /** Why this agent may not provide it. */
  barred?: Failure
  byCaller: WeakMap<Who, Clearance>
}

export interface GuardParts {
  clock: Clock
  events: Events
  identity: Identity
  policy: PolicyInForce
}

/** The policy at a provider. It takes no caller's word that a call is allowed. */
export class Guard {
  readonly quotas: Quotas

  constructor (private readonly parts: GuardParts) {
    this.quotas = new Quotas(parts)
  }

  /** Why this agent may not provide a capability. */
  barred (capability: string): Failure | undefined {
    return this.parts.policy.current.refusal(this.parts.identity.credential, 'provide', capability)
  }

  checkProvides (capability: string): void {
    const barred = this.barred(capability)
    if (barred !== undefined) { throw toReachError(this.parts.policy.denied(barred, this.parts.identity.credential, capability)) }
  }

  /** Names the deciding rule on the run. If that denies, it refuses the run and returns nothing. */
  clear (run: Work, input: unknown, provision: { rulings?: Rulings }): Clearance | undefined {
    const { caller, arrival: { capability } } = run
    const policy = this.parts.policy.current
    if (provision.rulings?.policy !== policy) { provision.rulings = { policy, barred: this.barred(capability), byCaller: new WeakMap() } }
    const { barred, byCaller } = provision.rulings
    let clearance = byCaller.get(caller)
    if (clearance === undefined) { byCaller.set(caller, clearance = { decision: this.decide(caller, capability), quota: policy.quota(caller, capability, this.tenant) }) }
    const verdict = clearance.decision.on(input)
    run.rule = verdict.name
    if (verdict.allows && barred === undefined) { return clearance }
    run.refuse(this.stop(run, verdict, barred))
  }

  /** Why a task may not be taken in. If the fault is this agent's, it is not `DENIED`, so that the sender goes elsewhere. */
  screen ({ capability, input, traceId }: Parcel, from: Who): Failure | undefined {
    const decision = this.decide(from, capability)
    const verdict = decision.fixed ?? decision.on(readable(input))
    if (!verdict.allows) { return this.parts.policy.denied(refusalOf(verdict, from, 'capabilities', capability), from, capability, traceId) }
    const barred = this.barred(capability)
    return barred && { ...barred, code: 'NO_PROVIDER' }
  }

  /** Ends the work that a new policy would not have let in. */
  review (runs: Work[]): void {
    for (const run of runs) {
      const { caller, arrival: { capability } } = run
      const [verdict, barred] = [this.decide(caller, capability).on(run.input), this.barred(capability)]
      if (!run.working || (verdict.allows && barred === undefined)) { continue }
      const refusal = this.stop(run, verdict, barred)
      if (run.queued === true) {
        run.refuse(refusal)
      } else {
        run.abort({ ...refusal, message: `the policy changed while "${capability}" was running, so it was cut off, and may have partly run: ${refusal.message}`, details: { ...refusal.details, mayHaveRun: true } }, 'lost')
      }
    }
  }

  private get tenant (): string {
    return this.parts.identity.credential.tenant
  }

  private decide (caller: Who, capability: string): Decision {
    return this.parts.policy.current.decide(caller, 'capabilities', capability, this.tenant)
  }

  private stop (run: Work, verdict: Verdict, barred?: Failure): Failure {
    const { policy, identity } = this.parts
    const { caller, arrival: { capability, traceId } } = run
    const [refusal, who] = verdict.allows && barred !== undefined ? [barred, identity.credential] : [refusalOf(verdict, caller, 'capabilities', capability), caller]
    run.rule = String(refusal.details?.rule)
    return policy.denied(refusal, who, capability, traceId, true)
  }
}

/** An input that cannot be read meets a condition as none does, and fails in the pipeline. */
function readable (input: Uint8Array): unknown {
  try {
    return decode(input)
  } catch {
    return undefined
  }
}
