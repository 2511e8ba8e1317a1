import { anyFits, fits, isTelling } from './grammar.ts'
import { accountsFor, objectionTo, writes } from './objections.ts'
import { keysOf } from './profile.ts'
import type { Objection } from './objections.ts'
import type { Profile } from './profile.ts'
import type { Request } from './request.ts'
import type { Scores } from './term-index.ts'
import type { Word } from './words.ts'

/** A capability that may be meant, and what speaks for and against it. */
export interface Candidate {
  profile: Profile
  /** The fitted weights follow the order in which `candidateOf` lists it. */
  evidence: number[]
  /** The part of the evidence that counts against another candidate. */
  rivalry: number[]
  objection?: Objection
}

/** A character is about half a word. */
const sizeOf = (word: Word): number => word.unspaced ? 0.5 : 1
const total = (words: Word[], share: (word: Word) => number): number => words.reduce((sum, word) => sum + sizeOf(word) * share(word), 0)

/** The share of `words` that is covered, each from 0 to 1. */
const coverage = (words: Word[], covered: (word: Word) => number): number => words.length === 0 ? 0 : total(words, covered) / total(words, () => 1)

/** Counts are capped, since the fit says nothing of texts far longer than those that it saw. */
const count = (value: number): number => Math.log1p(Math.min(value, 10))

const related = (word: Word, topics: Set<number>): number => word.topics?.some(topic => topics.has(topic)) === true ? 0.6 : 0

/** `share` is how much of the request one text has; likeness also holds that text's other terms against it. */
function nearestText (profile: Profile, scores: Scores): Record<'share' | 'likeness' | 'exampleLikeness' | 'meanLikeness', number> {
  const best = { share: 0, likeness: 0, exampleLikeness: 0, meanLikeness: 0 }
  profile.texts.forEach((text, i) => {
    let share = 0
    let shared = 0
    for (const key of text) {
      const weight = scores.weights.get(key)
      if (weight !== undefined) {
        share += weight / scores.totalWeight
        shared++
      }
    }
    const likeness = shared === 0 ? 0 : Math.sqrt(share * shared / text.length)
    best.share = Math.max(best.share, share)
    best.likeness = Math.max(best.likeness, likeness)
    best.meanLikeness += likeness / profile.texts.length
    if (i >= 2) { best.exampleLikeness = Math.max(best.exampleLikeness, likeness) }
  })
  return best
}

/** How much of the request the capability accounts for. */
function ofRequest ({ telling, heart, verb, words }: Request, profile: Profile, wholeName: boolean): Record<string, number> {
  const known = (word: Word): number => accountsFor(profile, word) ? 1 : related(word, profile.topics)
  const topical = telling.filter(word => word.topics !== undefined)
  const namedTopics = new Set(profile.name.flatMap(word => word.topics ?? []))
  // "Concert ticket" and "hotel reviews" are neither a ticket nor a hotel.
  const strangeNeighbour = words.some((word, i) => !word.unspaced && isTelling(word) && word.action === undefined &&
    [words[i - 1], words[i + 1]].some(other => other?.clause === word.clause && other.action === undefined && profile.subject.has(other.stem)) &&
    !/\d/.test(word.text) && known(word) === 0)
  return {
    heartExplained: coverage(heart, known),
    explained: coverage(telling, known),
    unexplained: count(total(telling, word => 1 - known(word))),
    sharedWords: count(new Set(telling.filter(word => word.action === undefined && profile.vocabulary.has(word.stem)).map(word => word.stem)).size),
    onNamedTopic: coverage(topical, word => Math.ceil(related(word, namedTopics))),
    foreignTopics: count(new Set(topical.filter(({ concept }) => concept !== undefined && !profile.topics.has(concept)).map(word => word.concept)).size),
    foreignHints: count(total(topical, word => Number(related(word, profile.topics) === 0))),
    strangeVerb: Number(verb !== undefined && known(verb) < 1),
    strangeObject: Number(!wholeName && heart.length > 1 && known(heart[heart.length - 1]) === 0),
    strangeNeighbour: Number(strangeNeighbour)
  }
}

/** How much of the capability the request asks for. */
function ofCapability (request: Request, { name: fullName, description }: Profile): Record<string, number> {
  const asked = (word: Word): number => {
    const said = keysOf(word).some(key => request.vocabulary.has(key)) || (word.action !== undefined && anyFits(request.mentions, new Set([word.action])))
    return said ? 1 : related(word, request.topics)
  }
  // Hardly anyone says "query" to get the weather.
  const name = fullName.filter(word => word.action !== 'read')
  const subject = name.filter(word => word.action === undefined)
  const nameCovered = coverage(name, asked)
  const subjectCovered = coverage(subject.length > 0 ? subject : name, asked)
  return {
    nameCovered,
    wholeName: Number(nameCovered === 1),
    subjectCovered,
    subjectMissed: Number(subjectCovered === 0),
    descriptionCovered: coverage(description.length > 0 ? description : fullName, asked),
    descriptionLength: Math.log1p(Math.min(description.length, 40)) / 2
  }
}

/** Whether the request and the capability are about the same deed. */
function ofActions (request: Request, profile: Profile): Record<string, boolean> {
  const opening = request.heart.at(0)
  return {
    sameOpening: opening !== undefined && opening.action !== 'read' && [profile.name[0], profile.description[0], profile.name.at(-1)].some(word => word?.stem === opening.stem),
    questionToReader: !writes(profile) && (request.question || request.commands.has('read')),
    agrees: [...request.asks].some(action => action !== 'read' && fits(action, profile.purpose)),
    differs: [...request.commands].some(action => action !== 'read' && !fits(action, profile.mentions))
  }
}

/** `score` is the term index's. `meaning` is the embedder's, and 0 without one. */
export function candidateOf (request: Request, profile: Profile, scores: Scores, score: number, meaning: number): Candidate {
  const near = nearestText(profile, scores)
  const objection = objectionTo(request, profile, near.exampleLikeness)
  const asked = ofCapability(request, profile)
  const known = ofRequest(request, profile, asked.wholeName === 1)
  const evidence = [
    score / 10, Math.log1p(score), score / scores.totalWeight, near.likeness, near.share, near.meanLikeness,
    ...Object.values(known), ...Object.values(asked), ...Object.values(ofActions(request, profile)),
    request.tag && objection === undefined && known.explained === 1, objection === 'doubt', objection === 'contradiction',
    meaning, Math.max(0, meaning - 0.5)
  ].map(Number)
  return { profile, evidence, rivalry: [score / 10, asked.subjectCovered, known.heartExplained], objection }
}
