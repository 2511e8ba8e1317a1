import type { Rule } from './rule.ts'
import type { Who } from './subject.ts'

export interface Verdict {
  readonly allows: boolean
  /** The deciding rule. Undefined in a tenant that has no rules. */
  readonly name?: string
  /** A condition that had a part in it. */
  readonly condition?: string
}

/** What the policy says of one member and one name, with all worked out that does not depend on a call's input. */
export class Decision {
  /** `pending` are the rules that read the input, denies first. */
  constructor (private readonly otherwise: Verdict, private readonly who?: Who, private readonly pending: Rule[] = []) {}

  /** From the rules that are about this member and this name. A deny wins, and with no allow the verdict is `fallback`. */
  static among (rules: Rule[], who: Who, fallback: string): Decision {
    const holding = (allows: boolean): Rule | undefined => rules.find(rule => rule.allows === allows && !rule.readsInput && rule.holds(who))
    const deny = holding(false)
    if (deny !== undefined) { return new Decision(deny) }
    const reading = (allows: boolean): Rule[] => rules.filter(rule => rule.allows === allows && rule.readsInput)
    const allow = holding(true)
    if (allow !== undefined) { return new Decision(allow, who, reading(false)) }
    const allows = reading(true)
    const refusal = { allows: false, name: fallback, condition: rules.find(rule => rule.allows)?.condition }
    return new Decision(refusal, who, allows.length === 0 ? [] : [...reading(false), ...allows])
  }

  /** The verdict, if it is the same for every input. */
  get fixed (): Verdict | undefined {
    return this.pending.length === 0 ? this.otherwise : undefined
  }

  /** Whether some input may be allowed. */
  get mayAllow (): boolean {
    return this.fixed?.allows !== false
  }

  /** The rules that may decide, in the order in which they are tried. */
  get candidates (): Verdict[] {
    return [...this.pending, this.otherwise]
  }

  on (input?: unknown): Verdict {
    for (const rule of this.pending) { if (rule.holds(this.who as Who, input)) { return rule } }
    return this.otherwise
  }
}
