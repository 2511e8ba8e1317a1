import { NamePatterns } from '../../node/policy/patterns.ts'
import { Rule } from '../../node/policy/rule.ts'
import { matchesPattern } from '../../protocols/names.ts'
import { nearNames } from '../../protocols/near-names.ts'
import { listOf } from '../../protocols/policy.ts'
import type { PolicyBody, TenantPolicy } from '../../protocols/policy.ts'

/** What only a hub knows. */
export interface Acquaintance {
  /** The tenants that have members or invites. */
  tenants: Set<string>
  /** The names that invites and credentials fix. */
  fixed: Array<{ tenant: string, name: string }>
  /** The invites under which an issuer's claims fix names. With no tenant, they give that too. */
  claimed: Array<{ tenant?: string, name: string }>
}

function * unfixedNames ({ tenant, rules = [] }: TenantPolicy, { fixed, claimed }: Acquaintance): Generator<string> {
  const seen = new Set<string>()
  for (const [index, rule] of rules.entries()) {
    const [tenants, callers] = [new NamePatterns(listOf(rule.callerTenant ?? tenant)), listOf(rule.caller)]
    for (const caller of rule.action === 'allow' && !callers.includes('*') ? callers : []) {
      const wanted = new NamePatterns([caller])
      if (claimed.some(known => matchesPattern(known.name, caller) && (known.tenant === undefined || tenants.covers(known.tenant)))) { continue }
      if (seen.size === seen.add(`${tenants.all.join()} ${caller}`).size || fixed.some(known => wanted.covers(known.name) && tenants.covers(known.tenant))) { continue }
      yield `no invite fixes the name "${caller}", so the rule "${new Rule(rule, tenant, index).name}" allows nobody by it yet. Make one with \`reach invite ${caller.replaceAll('*', 'NAME')} --tenant ${tenants.all[0].replaceAll('*', 'TENANT')}\`.`
    }
  }
}

/** What is legal and probably not meant. */
export function warningsOf ({ policies }: PolicyBody, known?: Acquaintance): string[] {
  const others = [...known?.tenants ?? []].filter(tenant => !policies.some(section => section.tenant === tenant))
  return policies.flatMap(section => {
    const { tenant, rules } = section
    const [meant] = known?.tenants.has(tenant) === false ? others.filter(other => other === tenant.normalize('NFKC')).concat(nearNames(tenant, others)) : []
    return [
      ...meant === undefined ? [] : [`tenant "${tenant}" has no member and no invite, and "${meant}" has no rules. Did you mean "${meant}"?`],
      ...rules?.some(({ action, provide }) => action === 'allow' && provide !== undefined) === false
        ? [`nobody may provide anything in tenant "${tenant}". To let every member, add { action: allow, caller: "*", provide: ["*"] }.`]
        : [],
      ...known === undefined ? [] : unfixedNames(section, known)
    ]
  })
}
