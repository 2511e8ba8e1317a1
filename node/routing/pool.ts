import { BoundedMap } from '../bounded-map.ts'
import { Candidate } from './candidate.ts'
import { retryBudget } from './retries.ts'
import { Rotation } from './rotation.ts'
import type { Selection } from './selection.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Random } from '../../protocols/random.ts'
import type { Offer, Roster } from '../discovery/cache.ts'
import type { Decision } from '../policy/decision.ts'
import type { PolicyInForce } from '../policy/policy-in-force.ts'
import type { Policy } from '../policy/policy.ts'
import type { Who } from '../policy/subject.ts'

const MAX_ROTATIONS = 64

export interface PoolParts {
  random: Random
  policy: PolicyInForce
  self(): Who
}

/** The providers of one capability, as this caller has found them to be. It follows the roster and the policy. */
export class Pool {
  readonly budget = retryBudget()
  private byId = new Map<string, Candidate>()
  /** One for each selection in use, so that what a card decides is tested once, and not on every call. */
  private readonly rotations = new BoundedMap<Selection, Rotation>(MAX_ROTATIONS)
  private followed?: Offer[]
  private followedLength = 0
  private edition?: Policy

  constructor (readonly roster: Roster, private readonly parts: PoolParts) {}

  get decision (): Decision {
    return this.parts.policy.current.decide(this.parts.self(), 'capabilities', this.roster.capability, this.roster.tenant)
  }

  /** Why this agent may not call the capability. What another tenant does not allow is simply not there. */
  get denial (): Failure | undefined {
    const [self, { tenant, capability }] = [this.parts.self(), this.roster]
    return tenant === self.tenant ? this.parts.policy.current.refusal(self, 'capabilities', capability) : undefined
  }

  /** Those that offer the capability, and may not provide it. */
  get barred (): Array<{ offer: Offer, rule: string }> {
    return (this.decision.mayAllow ? this.roster.offers : []).flatMap(offer => {
      const { allows, name: rule = '' } = this.parts.policy.current.decide(offer.card.credential, 'provide', this.roster.capability).on()
      return allows ? [] : { offer, rule }
    })
  }

  /** The same as `denial`, for a real call: it is counted and reported. */
  refuse (traceId?: string): Failure | undefined {
    const { denial, parts: { policy, self } } = this
    return denial && policy.denied(denial, self(), this.roster.capability, traceId)
  }

  get candidates (): Candidate[] {
    this.follow()
    return [...this.byId.values()]
  }

  candidate (id: string): Candidate | undefined {
    this.follow()
    return this.byId.get(id)
  }

  rotation (selection: Selection): Rotation {
    this.follow()
    let rotation = this.rotations.get(selection)
    if (rotation === undefined) {
      const only = selection.to === undefined ? undefined : this.byId.get(selection.to)
      rotation = new Rotation((only === undefined ? this.candidates : [only]).filter(candidate => selection.fits(candidate)), this.parts.random.fraction())
      if (only === undefined) { this.rotations.set(selection, rotation) }
    }
    return rotation
  }

  /** A roster's list grows in place, and is replaced when it loses an offer. */
  private follow (): void {
    const { offers } = this.roster
    const policy = this.parts.policy.current
    if (offers === this.followed && offers.length === this.followedLength && policy === this.edition) { return }
    const isVetted = (offer: Offer): boolean => policy === this.edition && this.byId.get(offer.id)?.offer === offer
    const permitted = this.decision.mayAllow ? offers.filter(offer => isVetted(offer) || policy.mayProvide(offer.card.credential, this.roster.capability)) : []
    this.followed = offers
    this.followedLength = offers.length
    this.edition = policy
    this.byId = new Map(permitted.map(offer => {
      const candidate = this.byId.get(offer.id) ?? new Candidate(offer, this.parts.random)
      candidate.renew(offer)
      return [offer.id, candidate]
    }))
    this.rotations.clear()
  }
}
