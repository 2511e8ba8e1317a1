import { isPattern } from '../../protocols/names.ts'
import { POLICY_DOCUMENT } from '../../protocols/policy.ts'
import { lazy } from '../lazy.ts'
import { warningsOf } from './warnings.ts'
import type { PolicyReview } from './interface.ts'
import type { Storage } from '../../node/platform/storage.ts'
import type { PolicyBody } from '../../protocols/policy.ts'
import type { Invites } from '../invites.ts'
import type { RoutingDeskParts } from '../routing-desk.ts'

/** From a path or the parsed object. */
export function loadPolicy (given: unknown, storage: Storage): PolicyBody {
  return lazy('./policy/policy-file.js').readPolicy(given, storage)
}

/** The network's policy at a hub: it reviews and publishes it, and holds the directory to it. */
export class PolicyDesk {
  constructor (private readonly parts: Pick<RoutingDeskParts, 'member' | 'service' | 'press'> & { invites: Invites }) {
    const { member: { policy }, service: { directory, catalogs } } = parts
    directory.catalog.policy = policy.current
    policy.onChange(() => {
      directory.catalog.policy = policy.current
      catalogs.changedForAll()
    })
  }

  get current (): PolicyBody {
    return { version: 1, policies: structuredClone(this.parts.member.policy.sections) }
  }

  review (policy: PolicyBody): PolicyReview {
    const { invites, service: { directory } } = this.parts
    const invited = invites.book.list()
    const members = directory.credentials
    const fixed = [...invited.filter(({ name }) => !isPattern(name)), ...members.filter(({ named }) => named)]
    const claimed = invited.flatMap(({ name, tenant, state, attestation }) => attestation?.givesName === true && state === 'open' ? [{ name, tenant: attestation.givesTenant ? undefined : tenant }] : [])
    return { warnings: warningsOf(policy, { fixed, claimed, tenants: new Set([...invited, ...members].map(({ tenant }) => tenant)) }) }
  }

  async publish (policy: PolicyBody): Promise<PolicyReview> {
    await this.parts.press.publish(POLICY_DOCUMENT, policy)
    return this.review(policy)
  }
}
