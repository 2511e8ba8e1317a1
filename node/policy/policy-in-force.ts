import { POLICY_DOCUMENT, policyBody } from '../../protocols/policy.ts'
import { Policy } from './policy.ts'
import type { Who } from './subject.ts'
import type { Document } from '../../protocols/document.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Grant, TenantPolicy } from '../../protocols/policy.ts'
import type { Documents } from '../member/documents.ts'

/** The newest policy that this member has seen. */
export class PolicyInForce {
  current = new Policy(0, [])
  /** As its file has them. */
  sections: TenantPolicy[] = []
  private readonly listeners: Array<() => void> = []

  constructor (documents: Documents, private readonly events: Events) {
    documents.follow(POLICY_DOCUMENT, document => { this.adopt(document) })
  }

  /** The listener must not throw. */
  onChange (listener: () => void): void {
    this.listeners.push(listener)
  }

  /** Counts and reports that something was refused. Returns the refusal. */
  denied<Refusal extends Failure> (refusal: Refusal, { id, name, tenant }: Who, target: string, traceId?: string, isRun?: true): Refusal {
    const { grant, rule } = refusal.details as { grant: Grant, rule: string }
    this.events.refuse('policy', id)
    this.events.emit('denied', { member: { id, name, tenant }, grant, target, rule, traceId, ...isRun && { isRun } })
    return refusal
  }

  private adopt ({ counter, hub, body }: Document): void {
    try {
      const { policies } = policyBody.parse(body)
      this.current = new Policy(counter, policies)
      this.sections = policies
    } catch {
      this.current = new Policy(counter)
      this.events.emit('warning', { code: 'VERSION_MISMATCH', message: 'this release cannot read the network\'s policy, and so allows nothing. Upgrade agent-reach.' })
    }
    this.events.emit('policy', { counter, hub, tenants: this.sections.map(({ tenant }) => tenant), rules: this.sections.reduce((sum, { rules = [] }) => sum + rules.length, 0) })
    for (const listener of this.listeners) { listener() }
  }
}
