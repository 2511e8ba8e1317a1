import { z } from 'zod'
import { ReachError } from '../../protocols/reach-error.ts'
import { confidencesOf } from './confidence.ts'
import { candidateOf } from './evidence.ts'
import { namingSchema } from './naming.ts'
import { profileOf } from './profile.ts'
import { Reader } from './reader.ts'
import { requestOf } from './request.ts'
import { TermIndex } from './term-index.ts'
import { WEIGHTS } from './weights.ts'
import { spelling } from './words.ts'
import type { ConfidenceWeights } from './confidence.ts'
import type { Candidate } from './evidence.ts'
import type { Naming } from './naming.ts'
import type { Capability, Profile } from './profile.ts'
import type { Request } from './request.ts'
import type { TermWeights } from './term-index.ts'

export interface Match {
  capability: string
  /** The probability that this is the right capability to call. */
  confidence: number
}

export interface Weights {
  terms: TermWeights
  lexical: ConfidenceWeights
  /** For when an embedder has a say. */
  blended: ConfidenceWeights
}

/** How near an embedder puts a capability to the request: about 0 if unrelated, about 1 for a paraphrase. */
export type Meaning = (capability: string) => number

const MAX_MATCHES = 10

/** What a paraphrase is worth, in the term index's score, when candidates are picked. */
const MEANING_IN_SCORE = 15

/** An agent's own aliases, in whatever spelling, win over the network's. */
export function joinNaming (own: Required<Naming>, shared: Required<Naming>): Naming {
  const synonyms = [...shared.synonyms, ...own.synonyms]
  const reader = new Reader(synonyms)
  const taken = new Set(Object.keys(own.aliases).map(alias => spelling(reader.read(alias))))
  return { synonyms, aliases: { ...Object.fromEntries(Object.entries(shared.aliases).filter(([alias]) => !taken.has(spelling(reader.read(alias))))), ...own.aliases } }
}

/** Matches requests to capabilities by their words. The same catalog gives the same answers, however it came about. */
export class Matcher {
  private readonly reader: Reader
  private readonly index: TermIndex
  private readonly aliases = new Map<string, string>()
  private readonly names = new Set<string>()

  constructor (naming: Naming = {}, private readonly weights: Weights = WEIGHTS) {
    const parsed = namingSchema.safeParse(naming)
    if (!parsed.success) { throw new ReachError('INVALID_CONFIG', `aliases and synonyms: ${z.prettifyError(parsed.error)}`) }
    this.reader = new Reader(parsed.data.synonyms)
    this.index = new TermIndex(weights.terms)
    for (const [alias, name] of Object.entries(parsed.data.aliases)) {
      const key = spelling(this.reader.read(alias))
      const other = this.aliases.get(key) ?? name
      if (other !== name) { throw new ReachError('INVALID_CONFIG', `the alias "${alias}" stands for "${name}", and in another spelling for "${other}". Keep one.`) }
      this.aliases.set(key, name)
    }
  }

  has (name: string): boolean {
    return this.names.has(name)
  }

  /** Its name must be new. */
  add (capability: Required<Capability>): void {
    const { profile, presences } = profileOf(capability, this.reader)
    this.names.add(capability.name)
    this.index.add(profile, presences)
  }

  remove (gone: (capability: Required<Capability>) => boolean): void {
    this.index.remove(({ capability }) => gone(capability) && this.names.delete(capability.name))
  }

  read (text: string): Request {
    if (typeof text !== 'string') { throw new ReachError('INVALID_INPUT', `an intent must be a string, not ${typeof text}.`) }
    return requestOf(text.trim(), this.reader)
  }

  /** The answer if the text is a name or an alias, and nothing has to be guessed. */
  named (text: string, request: Request): Match[] | undefined {
    const sure = (name: string): Match[] => this.has(name) ? [{ capability: name, confidence: 1 }] : []
    if (this.has(text.trim())) { return sure(text.trim()) }
    if (request.spelling === '') { return [] }
    if (request.cut) { return undefined }
    // An alias of what is not on offer must not reach something that resembles it.
    const alias = this.aliases.get(request.spelling)
    if (alias !== undefined) { return sure(alias) }
    const alike = this.index.profiles.filter(profile => profile?.spelling === request.spelling).flatMap(profile => profile?.capability.name ?? [])
    return alike.length === 0 ? undefined : alike.sort().slice(0, MAX_MATCHES).map(capability => ({ capability, confidence: 1 / alike.length }))
  }

  /** The capabilities that are worth a closer look, with the evidence for each. */
  candidates (request: Request, meaningOf?: Meaning): Candidate[] {
    const scores = this.index.score(request)
    const { bySlot } = scores
    const best: Array<{ profile: Profile, score: number, meaning: number, merit: number }> = []
    this.index.profiles.forEach((profile, slot) => {
      if (profile === undefined) { return }
      const { name } = profile.capability
      const meaning = meaningOf?.(name) ?? 0
      const merit = bySlot[slot] + MEANING_IN_SCORE * meaning
      let at = best.length
      while (at > 0 && (merit > best[at - 1].merit || (merit === best[at - 1].merit && name < best[at - 1].profile.capability.name))) { at-- }
      if (at === MAX_MATCHES) { return }
      best.splice(at, 0, { profile, score: bySlot[slot], meaning, merit })
      best.length = Math.min(best.length, MAX_MATCHES)
    })
    return best.map(({ profile, score, meaning }) => candidateOf(request, profile, scores, score, meaning))
  }

  rank (candidates: Candidate[], model: 'lexical' | 'blended'): Match[] {
    return confidencesOf(candidates, this.index.size, this.weights[model])
      .map((confidence, i) => ({ capability: candidates[i].profile.capability.name, confidence }))
      .sort((a, b) => b.confidence - a.confidence)
  }
}
