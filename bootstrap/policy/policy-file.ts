import { z } from 'zod'
import { DURATION_RULE, duration } from '../../node/duration.ts'
import { checkSettings, settings } from '../../node/options.ts'
import { compileCondition } from '../../node/policy/rule.ts'
import { readYamlFile } from '../../node/yaml.ts'
import { topicPattern } from '../../protocols/broadcast/topic.ts'
import { quote } from '../../protocols/field-path.ts'
import { capabilityPattern, namePattern, plainName } from '../../protocols/names.ts'
import { GRANTS, listOf } from '../../protocols/policy.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { hiddenAllows } from './hidden-allows.ts'
import type { Storage } from '../../node/platform/storage.ts'
import type { PolicyBody, PolicyRule, Some, TenantPolicy } from '../../protocols/policy.ts'

/** In one tenant. Finding hidden allows compares each allow with each deny. */
const MAX_RULES = 5000
const MAX_PATTERNS = 20_000
const MAX_QUEUE = 10_000
const RATE_RULE = 'must be a number of calls above 0. They are for each second, unless per says otherwise'

/** One, or a list. A union would blame the whole list for one bad entry. */
function some (entry: z.ZodType<string>): z.ZodOptional<z.ZodType<Some>> {
  return z.custom<Some>().superRefine((given: unknown, context) => {
    const isList = Array.isArray(given)
    if (given === null || (isList && given.length === 0)) { return context.addIssue({ code: 'custom', message: 'lists nothing. Give it a value, or remove it' }) }
    for (const [index, value] of (isList ? given as unknown[] : [given]).entries()) {
      const message = typeof value === 'string' ? entry.safeParse(value).error?.issues[0].message.replace(/^/, () => `${quote(value)} `) : 'must be text. Put it in quotes'
      if (message !== undefined) { context.addIssue({ code: 'custom', path: isList ? [index] : [], message }) }
    }
  }).optional()
}

const subject = { caller: some(namePattern), role: some(plainName), callerTenant: some(namePattern) }

function faultOf (rule: PolicyRule): { key: keyof PolicyRule, message: string } | undefined {
  const grants = GRANTS.filter(grant => rule[grant] !== undefined)
  if (rule.action === 'allow' && grants.length === 0) { return { key: 'action', message: `allows nothing. Add one of ${GRANTS.join(', ')}` } }
  const isCallsOnly = grants.length === 1 && grants[0] === 'capabilities'
  if (rule.action === 'allow' && rule.callerTenant !== undefined && !isCallsOnly) {
    return { key: 'callerTenant', message: 'goes only with capabilities, since members provide, publish and subscribe in their own tenant alone' }
  }
  try {
    const readsInput = rule.condition !== undefined && compileCondition(rule.condition).names.has('input')
    if (readsInput && !isCallsOnly) { return { key: 'condition', message: 'reads the input, which only a call has. Give its rule capabilities, and no provide, publish or subscribe' } }
  } catch (err) {
    return { key: 'condition', message: messageOf(err) }
  }
}

/** A check across fields would stumble over a field that is itself at fault. */
const WHEN_SOUND = { when: ({ issues }: { issues: unknown[] }) => issues.length === 0 }

const rule = settings({
  name: plainName.optional(),
  action: z.enum(['allow', 'deny'], 'must be allow or deny'),
  ...subject,
  capabilities: some(capabilityPattern),
  provide: some(capabilityPattern),
  publish: some(topicPattern),
  subscribe: some(topicPattern),
  condition: z.string('must be a CEL expression, in quotes').optional()
}).superRefine((given, context) => {
  const fault = faultOf(given)
  if (fault !== undefined) { context.addIssue({ code: 'custom', path: [fault.key], message: fault.message }) }
}, WHEN_SOUND)

const quota = settings({
  name: plainName.optional(),
  ...subject,
  capabilities: some(capabilityPattern),
  rate: z.number(RATE_RULE).min(1e-6, RATE_RULE).max(1e9),
  per: z.string(DURATION_RULE).refine(text => duration.safeParse(text).success, DURATION_RULE).optional(),
  burst: z.int('must be a whole number of calls').min(1).optional(),
  queue: z.int('must be a whole number of calls').min(0).max(MAX_QUEUE, `may be at most ${MAX_QUEUE}`).optional()
})

function * faultsOf (section: TenantPolicy): Generator<{ path: PropertyKey[], message: string }> {
  const { rules = [], quotas = [] } = section
  if (section.rules === undefined && section.quotas === undefined) { yield { path: ['tenant'], message: 'has neither rules nor quotas. To deny everything, write rules: []' } }
  const names = new Set<string>()
  for (const [key, list] of [['rules', rules], ['quotas', quotas]] as const) {
    for (const [index, { name }] of list.entries()) {
      if (name !== undefined && names.size === names.add(name).size) { yield { path: [key, index, 'name'], message: `"${name}" is already the name of another` } }
    }
  }
  if (rules.flatMap(rule => [...GRANTS, 'caller' as const].flatMap(key => listOf(rule[key]))).length > MAX_PATTERNS) {
    yield { path: ['rules'], message: `may list at most ${MAX_PATTERNS} names and patterns in all` }
    return
  }
  for (const { index, message } of hiddenAllows(section)) { yield { path: ['rules', index], message } }
}

const section = settings({
  tenant: plainName,
  rules: z.array(rule, 'must be a list of rules').max(MAX_RULES, `may hold at most ${MAX_RULES} rules`).optional(),
  quotas: z.array(quota, 'must be a list of quotas').max(MAX_RULES, `may hold at most ${MAX_RULES} quotas`).optional()
}).superRefine((given, context) => {
  for (const fault of faultsOf(given)) { context.addIssue({ code: 'custom', ...fault }) }
}, WHEN_SOUND)

const policyFile = settings({
  version: z.literal(1, 'must be 1, which is the only version of this file').default(1),
  policies: z.array(section, 'must be a list, with one entry for each tenant. To have no policy, write policies: []')
}).superRefine(({ policies }, context) => {
  const tenants = new Set<string>()
  for (const [index, { tenant }] of policies.entries()) {
    if (tenants.size === tenants.add(tenant).size) { context.addIssue({ code: 'custom', path: ['policies', index, 'tenant'], message: `"${tenant}" already has an entry. Put all its rules in one` }) }
  }
}, WHEN_SOUND)

/** From a path, whose faults are reported with their lines, or from the parsed object. */
export function readPolicy (given: unknown, storage: Storage): PolicyBody {
  if (typeof given === 'string') { return readYamlFile(policyFile, 'the policy', given, storage, 'To have no policy, write policies: [] in it.') }
  // A copy that shares no list with the caller's, and has no key whose value is undefined.
  return JSON.parse(JSON.stringify(checkSettings(policyFile, given, 'policy'))) as PolicyBody
}
