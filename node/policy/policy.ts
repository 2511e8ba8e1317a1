import { quote } from '../../protocols/field-path.ts'
import { Decision } from './decision.ts'
import { Quota } from './quota.ts'
import { Rule } from './rule.ts'
import type { Verdict } from './decision.ts'
import type { Who } from './subject.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Grant, TenantPolicy } from '../../protocols/policy.ts'

const VERBS: Record<Grant, string> = { capabilities: 'call', provide: 'provide', publish: 'publish to', subscribe: 'subscribe to' }
const OPEN = new Decision({ allows: true })
const UNREADABLE = new Decision({ allows: false, name: '#unreadable' })

/** One tenant's rules for one kind of grant. */
class Chapter {
  /** A catalog asks about one member and many names in a row. */
  private last?: { who: Who, rules: Rule[] }

  constructor (private readonly grant: Grant, private readonly rules: Rule[], private readonly fallback: string) {}

  decide (who: Who, target: string): Decision {
    if (this.last?.who !== who) { this.last = { who, rules: this.rules.filter(rule => rule.isAbout(who)) } }
    return Decision.among(this.last.rules.filter(rule => rule.reaches(this.grant, target)), who, this.fallback)
  }
}

/** Why a verdict refuses, for the member that it refuses. */
export function refusalOf ({ name: rule = '', condition }: Verdict, who: Who, grant: Grant, target: string): Failure {
  const byDefault = rule.endsWith('#default')
  const why = byDefault
    ? `no rule allows it (${rule})${condition === undefined ? '' : `, since ${quote(condition)} does not hold`}`
    : `the rule "${rule}" denies it${condition === undefined ? '' : ` unless ${quote(condition)} is false`}`
  const hint = byDefault && !who.named ? ' No invite fixed this agent\'s name, so no allow by name matches it.' : ''
  return { code: 'DENIED', message: `"${who.name}" may not ${VERBS[grant]} ${quote(target)}: ${why}.${hint} \`reach policy show\` prints the rules.`, details: { reason: 'policy', grant, rule } }
}

/** One edition of the network's policy. It never changes, so what it has decided holds for as long as it is the one in force. */
export class Policy {
  private readonly chapters = new Map<string, Record<Grant, Chapter>>()
  private readonly quotas = new Map<string, Quota[]>()

  /** With no `sections`, it stands for a policy that this release cannot read, and allows nothing. */
  constructor (readonly counter: number, private readonly sections?: TenantPolicy[]) {
    for (const { tenant, rules, quotas = [] } of sections ?? []) {
      this.quotas.set(tenant, quotas.map((quota, index) => new Quota(quota, tenant, index)))
      if (rules === undefined) { continue }
      const compiled = rules.map((rule, index) => new Rule(rule, tenant, index))
      const chapter = (grant: Grant): Chapter => new Chapter(grant, compiled.filter(rule => grant in rule.patterns), `${tenant}#default`)
      this.chapters.set(tenant, { capabilities: chapter('capabilities'), provide: chapter('provide'), publish: chapter('publish'), subscribe: chapter('subscribe') })
    }
  }

  hasRules (tenant: string): boolean {
    return this.sections === undefined || this.chapters.has(tenant)
  }

  /** The rules of the `tenant` that holds the capability or the topic decide. Whether a provider admits the caller's tenant at all is apart from this. */
  decide (who: Who, grant: Grant, target: string, tenant = who.tenant): Decision {
    return this.sections === undefined ? UNREADABLE : this.chapters.get(tenant)?.[grant].decide(who, target) ?? OPEN
  }

  /** Why the member may not, whatever the input. */
  refusal (who: Who, grant: Grant, target: string, tenant?: string): Failure | undefined {
    const { fixed } = this.decide(who, grant, target, tenant)
    return fixed?.allows === false ? refusalOf(fixed, who, grant, target) : undefined
  }

  mayProvide (provider: Who, capability: string): boolean {
    return this.decide(provider, 'provide', capability).mayAllow
  }

  /** Whether the caller may call it, with some input, and the provider may provide it. */
  connects (caller: Who, provider: Who, capability: string): boolean {
    return this.decide(caller, 'capabilities', capability, provider.tenant).mayAllow && this.mayProvide(provider, capability)
  }

  quota (who: Who, capability: string, tenant: string): Quota | undefined {
    return Quota.among(this.quotas.get(tenant) ?? [], who, capability)
  }
}
