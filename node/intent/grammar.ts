import { CHINESE_QUESTION, INQUESTS, LIMITS, POINTERS, PREPOSITIONS, QUESTIONS, SERVED_BY, TOWARDS, TURNS } from './lexicon.ts'
import { spelling } from './words.ts'
import type { Action } from './lexicon.ts'
import type { Word } from './words.ts'

/** What a text asks for, as far as word order tells. */
export interface Grammar {
  /** The actions that it gives as orders: "book" in "please book a room". */
  commands: Set<Action>
  /** The actions that it asks for in any way: those, and "booking" in "hotel booking in Rome". */
  asks: Set<Action>
  /** Every action in it, "my booking" and "booking fee" too. */
  mentions: Set<Action>
  /** For each negation, the telling words from there to the end of its clause. */
  refusals: Word[][]
}

export const isTelling = (word: Word): boolean => word.role === undefined

/** The same for `zh`, `Chinese` and `中文`. */
export const senseOf = (word: Word): string => word.language ?? word.stem

/** Whether one of `actions` may serve a request for `action`. */
export function fits (action: Action, actions: ReadonlySet<Action>): boolean {
  return actions.has(action) || SERVED_BY[action]?.some(other => actions.has(other)) === true
}

export const anyFits = (asked: Iterable<Action>, offered: ReadonlySet<Action>): boolean => [...asked].some(action => fits(action, offered))

/** How a text uses an action: as a verb, as the name of the deed, or to speak of something else. */
function useOf (words: Word[], at: number): 'verb' | 'noun' | 'aside' {
  const word = words[at]
  let end = at + 1
  while (words.at(end)?.continues === true) { end++ }
  const next = words.at(end)?.clause === word.clause ? words[end] : undefined
  const pointedAt = words.slice(Math.max(0, at - 3), at).some((before, i, span) =>
    POINTERS.includes(before.text) && before.clause === word.clause && span.slice(i + 1).every(isTelling))

  if (word.unspaced) {
    const done = next !== undefined && (next.action !== undefined || '的过了错'.includes(next.text))
    return done || (pointedAt && word.action === 'book') ? 'aside' : 'verb'
  }
  const inquest = word.clause === words[0].clause && INQUESTS.includes(words[0].text)
  if (pointedAt || inquest || LIMITS.includes(words[at - 1]?.text) || /..ed$/.test(word.text)) { return 'aside' }
  if (!/..(ing|ion|ment|al)s?$/.test(word.text)) { return 'verb' }
  return next === undefined || !isTelling(next) ? 'noun' : 'aside'
}

function startsAfresh (words: Word[], at: number, refusal: Word[] = []): boolean {
  return words[at].clause !== words[at - 1]?.clause || (refusal.length > 0 && TURNS.includes(words[at].text))
}

export function grammarOf (words: Word[]): Grammar {
  const grammar: Grammar = { commands: new Set(), asks: new Set(), mentions: new Set(), refusals: [] }
  const nouns: Action[] = []
  let refusal: Word[] | undefined
  let leading = true
  words.forEach((word, at) => {
    if (startsAfresh(words, at, refusal)) {
      refusal = undefined
      leading = true
    }
    if (word.role === 'conjunction') { leading = true }
    if (word.role === 'negation' && refusal === undefined) { grammar.refusals.push(refusal = []) }
    if (!isTelling(word)) { return }
    refusal?.push(word)
    if (word.action !== undefined && !word.continues && refusal === undefined) {
      grammar.mentions.add(word.action)
      const use = useOf(words, at)
      if (use === 'noun') { nouns.push(word.action) }
      if (use === 'verb' && leading) { grammar.commands.add(word.action) }
      // A verb after another order is that order's object, as in "show how to book".
      if (use === 'verb' && (leading || grammar.commands.size === 0)) { grammar.asks.add(word.action) }
      if (use === 'verb') { leading = false }
    }
    // Chinese puts time and place before the verb.
    leading &&= word.unspaced
  })
  if (nouns.length > 0 && grammar.mentions.size === 1) { grammar.asks.add(nouns[0]) }
  return grammar
}

/** A description without what it rules out, as in "cannot cancel a booking". */
export function affirmed (words: Word[]): Word[] {
  let denied: number | undefined
  return words.filter(word => {
    if (word.role === 'negation' || LIMITS.includes(word.text)) { denied = word.clause }
    return word.clause !== denied
  })
}

export const isQuestion = (words: Word[]): boolean => QUESTIONS.includes(words[0]?.text) || CHINESE_QUESTION.test(spelling(words))

/** The first telling words, up to where details begin: "book" and "hotel" in "please book a hotel in Rome". */
export function heartOf (words: Word[]): Word[] {
  const heart: Word[] = []
  for (const word of words) {
    const begun = heart.some(({ action }) => action === undefined)
    if (begun && (PREPOSITIONS.includes(word.text) || word.clause !== heart[0].clause)) { break }
    if (isTelling(word)) { heart.push(word) }
  }
  return heart
}

/** The two ends of "A to B". Two languages side by side, as in `en_zh`, have a direction too. */
export function directionOf (words: Word[]): { from?: string, to?: string } {
  const at = words.findLastIndex((word, i) => TOWARDS.includes(word.text) && i + 1 < words.length && isTelling(words[i + 1]))
  if (at >= 0) { return { from: at > 0 ? senseOf(words[at - 1]) : undefined, to: senseOf(words[at + 1]) } }
  const languages = [...new Set(words.flatMap(word => word.language ?? []))]
  return languages.length === 2 ? { from: languages[0], to: languages[1] } : {}
}
