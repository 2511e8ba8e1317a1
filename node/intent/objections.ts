import { anyFits, fits } from './grammar.ts'
import { DRASTIC } from './lexicon.ts'
import { keysOf } from './profile.ts'
import type { Profile } from './profile.ts'
import type { Request } from './request.ts'
import type { Word } from './words.ts'

/**
 * Similar words are not the same request. A `contradiction` says that the request is for something
 * else; a `doubt` that it may be. Either keeps the confidence below the default threshold for a call.
 */
export type Objection = 'contradiction' | 'doubt'

/** From this likeness to one of its examples, the provider's own word outweighs a doubt. */
const LIKE_AN_EXAMPLE = 0.8

export const writes = ({ purpose }: Profile): boolean => purpose.size > 0 && !purpose.has('read')

/** Whether the capability has the word, or another that means the same. */
export function accountsFor (profile: Profile, word: Word): boolean {
  if (keysOf(word).some(key => profile.vocabulary.has(key))) { return true }
  return word.action !== undefined && (fits(word.action, profile.does) || (word.action === 'read' && !writes(profile)))
}

/** "Cancel my booking", to what books. */
function undoes (request: Request, profile: Profile): boolean {
  const offered = writes(profile) ? profile.does : profile.mentions
  const asked = [...request.mentions].filter(action => action === 'undo' || action === 'refund')
  if (request.asks.has('drop') && (writes(profile) || request.commands.has('drop'))) { asked.push('undo') }
  // "Cancel and refund my order" is for what does either.
  return asked.length > 0 && !anyFits(asked, offered)
}

/** "Do not book a hotel", and "I need no hotel". */
function refuses (request: Request, profile: Profile): boolean {
  return request.refusals.some(words => {
    const first = words.at(0)
    if (words.some(({ action }) => action !== undefined && action !== 'read' && fits(action, profile.purpose)) && writes(profile)) {
      return !words.some(word => word.action !== undefined && profile.refuses.has(word.stem))
    }
    if (profile.refuses.has(first?.stem ?? '') || (first !== undefined && request.asks.has('undo'))) { return false }
    return first === undefined || keysOf(first).some(key => (writes(profile) ? profile.vocabulary : profile.subject).has(key))
  })
}

/** French, or Chinese to English, to what turns English into Chinese. */
function goesElsewhere ({ direction, telling }: Request, profile: Profile): boolean {
  const { from, to } = profile.direction
  if (from !== undefined && direction.to === from && from !== to) { return true }
  const named = profile.name.some(word => word.language !== undefined)
  return named && telling.some(word => word.language !== undefined && !profile.vocabulary.has(word.language))
}

/** "Change my booking" or "where is my booking", to what books; "book a room", to what cancels or looks up. */
function asksOtherwise (request: Request, profile: Profile, likeness: number): boolean {
  // "Hotel booking not required".
  if (writes(profile) && request.refusals.length > 0 && request.asks.size > 0 && request.commands.size === 0) { return true }
  if (profile.purpose.size === 0 || anyFits(request.asks, profile.does)) { return false }
  if (!writes(profile)) { return request.commands.size > 0 && !anyFits(request.commands, profile.mentions) }
  if (request.tag) { return [...request.mentions].some(action => !fits(action, profile.mentions)) || !anyFits(request.mentions, profile.purpose) }
  // Its examples may show that people ask for it without its verb.
  if (profile.capability.examples.length > 0 && request.mentions.size === 0 && likeness >= LIKE_AN_EXAMPLE / 2) { return false }
  return request.mentions.size > 0 || (request.question && profile.capability.examples.length === 0) || [...profile.purpose].some(action => DRASTIC.includes(action))
}

/**
 * "Clean my hotel room" and "book a taxi to the hotel", to what books hotels. Only where a wrong call
 * changes something.
 */
function concernsOther ({ verb, heart, vocabulary }: Request, profile: Profile): boolean {
  if (!writes(profile)) { return false }
  const strange = heart.filter(word => !accountsFor(profile, word))
  if (strange.some(word => word === verb || (word.concept !== undefined && word === heart.at(-1) && !profile.topics.has(word.concept)))) { return true }
  if (profile.capability.examples.length > 0) { return false }
  const subject = profile.name.filter(word => word.action === undefined && word.concept !== undefined)
  const named = subject.length === 0 || subject.some(word => keysOf(word).some(key => vocabulary.has(key)))
  return !named && strange.some(word => word.topics?.some(topic => profile.topics.has(topic)) !== true)
}

/** Every word of a tag is meant, and a bare verb such as `query` names nothing. */
function misfits ({ telling }: Request, profile: Profile): boolean {
  const hasSubject = (words: Word[]): boolean => words.some(word => word.action === undefined)
  return !telling.every(word => accountsFor(profile, word)) || (!hasSubject(telling) && hasSubject(profile.name) && profile.capability.examples.length === 0)
}

/** `likeness` is that of the request to the nearest example, from 0 to 1. */
export function objectionTo (request: Request, profile: Profile, likeness: number): Objection | undefined {
  if (undoes(request, profile) || (request.refusals.length > 0 && refuses(request, profile)) || goesElsewhere(request, profile)) { return 'contradiction' }
  if (request.tag && misfits(request, profile)) { return 'doubt' }
  // What was not read may take back what was.
  if (request.cut && writes(profile)) { return 'doubt' }
  const exemplified = likeness >= LIKE_AN_EXAMPLE && [...request.asks].every(action => fits(action, profile.does))
  return !exemplified && (asksOtherwise(request, profile, likeness) || concernsOther(request, profile)) ? 'doubt' : undefined
}
