import { MAX_TEXT } from '../../protocols/catalog.ts'
import { directionOf, grammarOf, heartOf, isQuestion, isTelling } from './grammar.ts'
import { OBJECTS } from './lexicon.ts'
import { keysOf } from './profile.ts'
import { termsOf } from './terms.ts'
import { isTag, spelling } from './words.ts'
import type { Grammar } from './grammar.ts'
import type { Reader } from './reader.ts'
import type { Terms } from './terms.ts'
import type { Word } from './words.ts'

/** What a caller wrote, read once for all the candidates. */
export interface Request extends Grammar {
  tag: boolean
  /** The text was too long to be read to its end. */
  cut: boolean
  spelling: string
  question: boolean
  words: Word[]
  heart: Word[]
  /** The word that it opens with, if that is used as a verb, known or not: "clean" in "clean my room". */
  verb?: Word
  telling: Word[]
  terms: Terms
  vocabulary: Set<string | number>
  topics: Set<number>
  direction: { from?: string, to?: string }
}

export function requestOf (text: string, reader: Reader): Request {
  const words = reader.read(text)
  const cut = text.length > MAX_TEXT
  const question = isQuestion(words)
  const opening = words.findIndex(isTelling)
  return {
    ...grammarOf(words),
    tag: !cut && isTag(text),
    cut,
    spelling: spelling(words),
    question,
    words,
    heart: heartOf(words),
    verb: !question && OBJECTS.includes(words[opening + 1]?.text) ? words[opening] : undefined,
    telling: words.filter(isTelling),
    terms: termsOf(words),
    vocabulary: new Set(words.flatMap(keysOf)),
    topics: new Set(words.flatMap(word => word.topics ?? [])),
    direction: directionOf(words)
  }
}
