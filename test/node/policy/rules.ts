import type { Policy, PolicyQuota, PolicyRule } from '../../../bootstrap/index.ts'

export const ALL_PROVIDE: PolicyRule = { action: 'allow', caller: '*', provide: ['*'] }

export function ruled (rules: PolicyRule[] | undefined, quotas?: PolicyQuota[]): Policy {
  return { policies: [{ tenant: 'default', rules, quotas }] }
}
