import { isPhrasing, KINDS } from './terms.ts'
import type { Presence, Profile } from './profile.ts'
import type { Request } from './request.ts'
import type { Term } from './terms.ts'

export const TERM_TRAITS = ['rarity', 'raritySquared', 'wordLength', 'position', 'requestLength', 'phrasingInSmallCatalog', 'smallCatalog', 'repeated', 'capitalized'] as const

/** A term that a request and a capability share adds to the score the product of a weight from each side. */
export interface TermWeights {
  /** By `KINDS`. */
  kinds: number[]
  /** By `TERM_TRAITS`. */
  term: number[]
  /** By `PRESENCE_TRAITS`. */
  presence: number[]
}

/** From nearly 1 for a catalog of one, towards 0. */
export const smallness = (capabilities: number): number => 8 / (8 + capabilities)

/** The values of `TERM_TRAITS`, for a term that `holders` of the catalog's `capabilities` have. */
export function termTraits (term: Term, requestLength: number, holders: number, capabilities: number): number[] {
  // A few capabilities say little about which words are common, so they count as part of a larger catalog.
  const size = capabilities + 20
  const rarity = Math.log(Math.log1p(size / Math.max(1, holders)) / Math.log1p(size))
  const small = smallness(capabilities)
  return [
    rarity, rarity ** 2, term.kind === 'word' ? Math.log(Math.min(term.word.text.length, 10) / 6) : 0,
    Math.log1p(term.position / 8), Math.log(requestLength / 10), isPhrasing(term.kind) ? small : 0, small,
    Math.log(Math.min(term.count, 4)), Number(term.word.capitalized)
  ]
}

export function dot (a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0
  for (let i = 0; i < a.length; i++) { sum += a[i] * b[i] }
  return sum
}

export interface Scores {
  /** By the slots of `TermIndex.profiles`. */
  bySlot: Float64Array
  /** The weight of each term of the request. */
  weights: Map<number, number>
  totalWeight: number
}

/** Finds the capabilities that share terms with a request. A change costs only what it changes. */
export class TermIndex {
  /** A removed profile leaves a hole for the next. */
  readonly profiles: Array<Profile | undefined> = []
  private readonly holes: number[] = []
  /** Slots and weights, in turn. */
  private readonly postings = new Map<number, number[]>()

  constructor (private readonly weights: TermWeights) {}

  get size (): number {
    return this.profiles.length - this.holes.length
  }

  add (profile: Profile, presences: Presence[]): void {
    const slot = this.holes.pop() ?? this.profiles.length
    this.profiles[slot] = profile
    for (const { key, share, traits } of presences) {
      const weight = share * Math.exp(dot(traits, this.weights.presence))
      const list = this.postings.get(key)
      if (list === undefined) { this.postings.set(key, [slot, weight]) } else { list.push(slot, weight) }
    }
  }

  remove (gone: (profile: Profile) => boolean): void {
    const keys = new Set<number>()
    this.profiles.forEach((profile, slot) => {
      if (profile === undefined || !gone(profile)) { return }
      for (const text of profile.texts) { text.forEach(key => keys.add(key)) }
      this.profiles[slot] = undefined
      this.holes.push(slot)
    })
    for (const key of keys) {
      const list = this.postings.get(key)?.filter((_, i, all) => this.profiles[all[i - i % 2]] !== undefined) ?? []
      if (list.length === 0) { this.postings.delete(key) } else { this.postings.set(key, list) }
    }
  }

  score (request: Request): Scores {
    const bySlot = new Float64Array(this.profiles.length)
    const weights = new Map<number, number>()
    let totalWeight = 0
    for (const [key, term] of request.terms) {
      const list = this.postings.get(key) ?? []
      const traits = termTraits(term, request.words.length, list.length / 2, this.size)
      const weight = term.share * Math.exp(this.weights.kinds[KINDS.indexOf(term.kind)] + dot(traits, this.weights.term))
      weights.set(key, weight)
      totalWeight += weight
      for (let i = 0; i < list.length; i += 2) { bySlot[list[i]] += weight * list[i + 1] }
    }
    return { bySlot, weights, totalWeight }
  }
}
