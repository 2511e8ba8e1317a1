import { Rule } from '../../node/policy/rule.ts'
import { Subject } from '../../node/policy/subject.ts'
import { GRANTS } from '../../protocols/policy.ts'
import type { Grant, TenantPolicy } from '../../protocols/policy.ts'

export interface Hiding {
  /** The deny's place among the rules. */
  index: number
  message: string
}

/** Each deny that leaves an allow nothing to grant, with the first such allow. */
export function hiddenAllows ({ tenant, rules: given = [] }: TenantPolicy): Hiding[] {
  const rules = given.map((rule, index) => new Rule(rule, tenant, index))
  const denies = rules.filter(rule => !rule.allows)
  const everyone = new Subject({}, tenant)
  const found = new Map<Rule, string>()
  const explain = (deny: Rule, allow: Rule, grant: Grant): string => {
    const isTotal = deny.condition === undefined && deny.subject.covers(everyone) && deny.patterns[grant]?.covers(grant === 'publish' || grant === 'subscribe' ? '>' : '*') === true
    const advice = isTotal ? 'Remove it: to deny whatever no rule allows is already the default' : 'Narrow the deny or remove the allow. To deny whatever no rule allows is already the default'
    return `this deny hides all that "${allow.name}" allows under ${grant}, since a deny wins wherever it stands. ${advice}`
  }
  for (const allow of rules.filter(rule => rule.allows)) {
    const over = denies.filter(deny => (deny.condition === undefined || deny.condition === allow.condition) && deny.subject.covers(allow.subject))
    for (const grant of GRANTS) {
      const hiders: Rule[] = []
      const isHidden = allow.patterns[grant]?.all.every(pattern => {
        const deny = over.find(({ patterns }) => patterns[grant]?.covers(pattern))
        return deny !== undefined && hiders.push(deny) > 0
      })
      if (isHidden === true && !found.has(hiders[0])) { found.set(hiders[0], explain(hiders[0], allow, grant)) }
    }
  }
  return [...found].map(([deny, message]) => ({ index: rules.indexOf(deny), message }))
}
