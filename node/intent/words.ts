import { stem } from 'porter2'
import { MAX_TEXT } from '../../protocols/catalog.ts'
import type { Action } from './lexicon.ts'

/** What the lexicon says of a word. */
export interface Sense {
  action?: Action
  language?: string
  role?: 'filler' | 'negation' | 'conjunction'
}

/** A word, or one character of a script that puts no spaces between words. */
export interface Word extends Sense {
  text: string
  stem: string
  unspaced: boolean
  /** It has a capital inside a sentence, as names of people and places do. */
  capitalized: boolean
  /** Counts the clauses of the text. */
  clause: number
  /** It belongs to the same phrase of the lexicon as the word before. */
  continues: boolean
  /** The topic that it names, by its number. */
  concept?: number
  /** The topics that it names or points to. */
  topics?: number[]
}

const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}'
const HAS_UNSPACED = new RegExp(`[${UNSPACED}]`, 'u')
const TOKEN = new RegExp(`([${UNSPACED}])|((?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]){1,40})|[,;!?。\\n]|[.:](?=\\s)`, 'gu')

/** The part of a text that is matched, as a copy: a slice would keep the whole text in memory. */
export function startOf (text: string): string {
  return Buffer.from(text.trim().slice(0, MAX_TEXT)).toString()
}

/** Undoes the differences of spelling: width, camel case, accents, apostrophes and invisible characters. */
function fold (text: string): string {
  return text.slice(0, MAX_TEXT).normalize('NFKD').slice(0, 3 * MAX_TEXT)
    .replace(/[\u0300-\u036f]|['’‘`\p{Cf}]/gu, '')
    .normalize('NFC')
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ')
}

export function split (text: string): Word[] {
  const words: Word[] = []
  let clause = 0
  const spaced = text.slice(0, MAX_TEXT).includes(' ')
  for (const [token, character, word] of fold(text).matchAll(TOKEN)) {
    if (character === undefined && word === undefined) {
      clause++
    } else {
      const lower = token.toLowerCase()
      const capitalized = spaced && lower !== token && words.at(-1)?.clause === clause
      const unspaced = word === undefined
      // Every field is set, so that all words have one shape.
      words.push({ text: lower, stem: unspaced ? lower : stem(lower), unspaced, capitalized, clause, continues: false, action: undefined, language: undefined, role: undefined, concept: undefined, topics: undefined })
    }
  }
  return words
}

/** The same for `weather.query`, `WeatherQuery` and `weatherquery`. */
export function spelling (words: Word[]): string {
  return words.map(word => word.text).join('')
}

/** Whether the text is a tag such as `book_hotel` or `酒店.预订`, and not a sentence. */
export function isTag (text: string): boolean {
  return /^[\p{L}\p{M}\p{N}._:/-]+$/u.test(text) && (/[._:/-]./.test(text) || !HAS_UNSPACED.test(text))
}
