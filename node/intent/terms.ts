import { isQuestion } from './grammar.ts'
import type { Word } from './words.ts'

/** The ways in which two texts can resemble each other. Each has a fitted weight. */
export const KINDS = ['word', 'filler', 'character', 'fillerCharacter', 'pair', 'fillerPair', 'characterPair', 'first', 'last', 'prefix', 'gram', 'action', 'topic', 'concept', 'actionOnTopic', 'question', 'skip'] as const
export type Kind = typeof KINDS[number]

export interface Term {
  kind: Kind
  /** Below 1 for one of several terms that say the same, such as the letter groups of a long word. */
  share: number
  /** The index of the word that it first came from. */
  position: number
  /** That word. */
  word: Word
  count: number
}

/** The terms of a text, by their hashes. */
export type Terms = Map<number, Term>

const GRAM = 4

/** Whether the term tells how a thing is said, more than what is said. */
export function isPhrasing (kind: Kind): boolean {
  return kind === 'filler' || kind === 'fillerCharacter' || kind === 'fillerPair' || kind === 'first' || kind === 'last' || kind === 'question'
}

/** FNV-1a, cut to the 30 bits that V8 keeps unboxed. */
function hash (seed: number, text: string, from = 0, to = text.length): number {
  let state = Math.imul(seed ^ 0x811c9dc5, 0x01000193)
  for (let i = from; i < to; i++) { state = Math.imul(state ^ text.charCodeAt(i), 0x01000193) }
  return (state ^ (state >>> 30)) & 0x3fffffff
}

export function termsOf (words: Word[]): Terms {
  const terms: Terms = new Map()
  const deed = words.find(word => word.action !== undefined)?.action
  words.forEach((word, position) => {
    const add = (kind: Kind, key: number, share = 1): void => {
      const term = terms.get(key)
      if (term === undefined) { terms.set(key, { kind, share, position, word, count: 1 }) } else { term.count++ }
    }
    const filler = word.role !== undefined
    const key = hash(1, word.language ?? word.stem)
    if (word.unspaced) {
      add(filler ? 'fillerCharacter' : 'character', key)
    } else {
      add(filler ? 'filler' : 'word', key)
    }

    if (position === 0) {
      add('first', hash(2, word.stem))
      add('question', hash(9, String(isQuestion(words))))
    } else {
      const before = words[position - 1]
      const spacedKind = filler || before.role !== undefined ? 'fillerPair' : 'pair'
      add(word.unspaced && before.unspaced ? 'characterPair' : spacedKind, hash(hash(3, before.stem), word.stem))
    }
    if (position === words.length - 1) { add('last', hash(4, word.stem)) }

    if (word.action !== undefined) { add('action', hash(5, word.action)) }
    word.topics?.forEach((topic, _, topics) => {
      add('topic', hash(6, String(topic)), 1 / Math.sqrt(topics.length))
      if (deed !== undefined) { add('actionOnTopic', hash(hash(10, deed), String(topic)), 1 / Math.sqrt(topics.length)) }
    })
    if (word.concept !== undefined) { add('concept', hash(11, String(word.concept))) }
    if (word.unspaced && position > 1) { add('skip', hash(hash(12, words[position - 2].stem), word.stem)) }

    if (!word.unspaced && !filler) {
      const padded = `<${word.text}>`
      const grams = padded.length - GRAM + 1
      for (let i = 0; i < grams; i++) { add('gram', hash(7, padded, i, i + GRAM), 1 / Math.sqrt(grams)) }
      add('prefix', hash(8, word.text.slice(0, GRAM)))
    }
  })
  return terms
}
