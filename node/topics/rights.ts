import { toReachError } from '../../protocols/failure.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Identity } from '../identity/identity.ts'
import type { PolicyInForce } from '../policy/policy-in-force.ts'

/** Who may do what with topics. Each check gives the error to refuse with, or nothing. Both ends ask, of themselves and of each other. */
export class Rights {
  constructor (private readonly identity: Identity, private readonly policy: PolicyInForce) {}

  /** To gossip, fetch bodies and offer feeds at all. */
  toTakePart (who: Credential): ReachError | undefined {
    if (this.identity.trust.isVoid(who)) { return new ReachError('DENIED', `"${who.name}" was revoked.`) }
    if (who.tenant !== this.identity.credential.tenant) { return new ReachError('DENIED', `topics do not cross tenants, and "${who.name}" is in "${who.tenant}".`) }
  }

  toPublish (who: Credential, topic: string): ReachError | undefined {
    return this.toTakePart(who) ?? this.ask(who, 'publish', topic)
  }

  /** One key opens all that a pattern matches, so this must hold for every such topic. */
  toSubscribe (who: Credential, pattern: string): ReachError | undefined {
    return this.toTakePart(who) ?? this.ask(who, 'subscribe', pattern)
  }

  private ask (who: Credential, grant: 'publish' | 'subscribe', target: string): ReachError | undefined {
    if (who.kind !== 'agent') { return new ReachError('DENIED', `a ${who.kind} may not ${grant}.`) }
    const refusal = this.policy.current.refusal(who, grant, target)
    return refusal && toReachError(this.policy.denied(refusal, who, target))
  }
}

export function demand (denied: ReachError | undefined): void {
  if (denied !== undefined) { throw denied }
}
