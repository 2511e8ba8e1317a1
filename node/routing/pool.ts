import { Candidate } from './candidate.ts'
import { Recent } from './recent.ts'
import { RetryBudget } from './retries.ts'
import { Rotation } from './rotation.ts'
import type { Selection } from './selection.ts'
import type { Random } from '../../protocols/random.ts'
import type { Offer, Roster } from '../discovery/cache.ts'

const MAX_ROTATIONS = 64

/** The providers of one capability, as this caller has found them to be. It follows the roster. */
export class Pool {
  readonly budget = new RetryBudget()
  private byId = new Map<string, Candidate>()
  /** One for each selection in use, so that what a card decides is tested once, and not on every call. */
  private readonly rotations = new Recent<Selection, Rotation>(MAX_ROTATIONS)
  private followed?: Offer[]

  constructor (readonly roster: Roster, private readonly random: Random) {}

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
      rotation = new Rotation((only === undefined ? this.candidates : [only]).filter(candidate => selection.fits(candidate)), this.random.fraction())
      if (only === undefined) { this.rotations.set(selection, rotation) }
    }
    return rotation
  }

  /** A roster's list grows in place, and is replaced when it loses an offer. */
  private follow (): void {
    const { offers } = this.roster
    if (offers === this.followed && offers.length === this.byId.size) { return }
    this.followed = offers
    this.byId = new Map(offers.map(offer => {
      const candidate = this.byId.get(offer.id) ?? new Candidate(offer, this.random)
      candidate.renew(offer)
      return [offer.id, candidate]
    }))
    this.rotations.clear()
  }
}
