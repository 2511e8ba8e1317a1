import { z } from 'zod'

/** The document that holds the network's policy. */
export const POLICY_DOCUMENT = 'policy'

/** What a rule can grant, by the key that lists its patterns. */
export const GRANTS = ['capabilities', 'provide', 'publish', 'subscribe'] as const

export type Grant = typeof GRANTS[number]

const some = z.union([z.string(), z.array(z.string())]).optional()

const subject = { name: z.string().optional(), caller: some, role: some, callerTenant: some }

const rule = z.strictObject({ ...subject, action: z.enum(['allow', 'deny']), capabilities: some, provide: some, publish: some, subscribe: some, condition: z.string().optional() })

const quota = z.strictObject({ ...subject, capabilities: some, rate: z.number(), per: z.string().optional(), burst: z.number().optional(), queue: z.number().optional() })

/** Strict, unlike other documents: a key that a member skipped could be the one that narrows an allow. */
export const policyBody = z.strictObject({
  version: z.literal(1),
  policies: z.array(z.strictObject({ tenant: z.string(), rules: z.array(rule).optional(), quotas: z.array(quota).optional() }))
})

/** One name or pattern, or a list. */
export type Some = NonNullable<z.output<typeof some>>
export type PolicyRule = z.output<typeof rule>
export type PolicyQuota = z.output<typeof quota>
export type PolicyBody = z.output<typeof policyBody>
export type TenantPolicy = PolicyBody['policies'][number]

export function listOf (given: Some | undefined): string[] {
  return [given ?? []].flat()
}
