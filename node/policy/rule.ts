import { GRANTS, listOf } from '../../protocols/policy.ts'
import { compileExpression } from '../expressions/expression.ts'
import { NamePatterns, TopicPatterns } from './patterns.ts'
import { Subject } from './subject.ts'
import type { Patterns } from './patterns.ts'
import type { Who } from './subject.ts'
import type { Grant, PolicyRule } from '../../protocols/policy.ts'
import type { Expression } from '../expressions/expression.ts'

export function compileCondition (source: string): Expression {
  return compileExpression(source, { variables: ['caller', 'input'], condition: true })
}

/** One of a tenant's rules. */
export class Rule {
  readonly name: string
  readonly allows: boolean
  readonly subject: Subject
  readonly patterns: Partial<Record<Grant, Patterns>> = {}
  readonly condition?: string
  private compiled?: Expression | null

  /** Left unsaid, an allow is for the tenant's own members, and a deny is for everyone and everything. */
  constructor (given: PolicyRule, tenant: string, index: number) {
    this.name = given.name ?? `${tenant}#${index + 1}`
    this.allows = given.action === 'allow'
    this.subject = new Subject(given, this.allows ? tenant : '*')
    this.condition = given.condition
    const isTotal = !this.allows && GRANTS.every(grant => given[grant] === undefined)
    for (const grant of GRANTS.filter(grant => isTotal || given[grant] !== undefined)) {
      this.patterns[grant] = new (grant === 'publish' || grant === 'subscribe' ? TopicPatterns : NamePatterns)(listOf(given[grant] ?? '*'))
    }
  }

  get readsInput (): boolean {
    return this.expression?.names.has('input') === true
  }

  isAbout (who: Who): boolean {
    return this.subject.includes(who) && (!this.allows || this.subject.vouchesFor(who))
  }

  /** One key opens all that a subscription matches, so an allow must take in all of it, and a deny need only touch it. */
  reaches (grant: Grant, target: string): boolean {
    return this.patterns[grant]?.[this.allows ? 'covers' : 'meets'](target) === true
  }

  /** Whether its condition holds. One that cannot be evaluated holds for a deny and not for an allow, so that an error grants nothing. */
  holds ({ id, name, named, tenant, roles }: Who, input: unknown = null): boolean {
    if (this.condition === undefined) { return true }
    const caller = named || !this.allows ? { id, name, tenant, roles } : { id, tenant, roles }
    try {
      return (this.expression?.evaluate({ caller, input }) ?? !this.allows) === true
    } catch {
      return !this.allows
    }
  }

  /** Compiled when it is first needed, since an agent meets few of a large policy's rules. */
  private get expression (): Expression | null {
    try {
      return (this.compiled ??= this.condition === undefined ? null : compileCondition(this.condition))
    } catch {
      return null
    }
  }
}
