import type { PolicyBody } from '../../protocols/policy.ts'

export type { PolicyQuota, PolicyRule, TenantPolicy } from '../../protocols/policy.ts'

/** Who may call, provide, publish and subscribe, and how often they may call. */
export type Policy = Pick<PolicyBody, 'policies'> & Partial<PolicyBody>

export interface PolicyReview {
  /** What is legal and probably not meant. */
  warnings: string[]
}

export interface HubPolicy {
  /** The policy in force, as `applyPolicy` takes it. With none, `policies` is empty. */
  policy(): Policy
  /** Replaces the network's policy, from a path or the parsed object. Resolves once the members that the hub can reach have it. */
  applyPolicy(policy: string | Policy): Promise<PolicyReview>
  /** Refuses and warns as `applyPolicy` does, and changes nothing. */
  checkPolicy(policy: string | Policy): PolicyReview
}
