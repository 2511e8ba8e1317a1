import { stem } from 'porter2'
import { ACTIONS, CONJUNCTIONS, FILLERS, LANGUAGES, MADE, NEGATIONS, PLAIN, POINTERS } from './lexicon.ts'
import { Phrases } from './phrases.ts'
import { TOPICS } from './topics.ts'
import { split } from './words.ts'
import type { Action } from './lexicon.ts'
import type { Sense, Word } from './words.ts'

const stems = (text: string): string[] => split(text).map(word => word.stem)

/** Settles the words whose sense depends on what follows them. */
function readInContext (words: Word[], at: number): void {
  const word = words[at]
  if (word.text !== 'on' && word.action !== 'create') { return }
  const rest = words.slice(at + 1, at + 5).filter(({ clause }) => clause === word.clause)
  if (word.text === 'on') {
    // As in `lights.on`, and "switch the lamp on please".
    if (rest.every(({ text }) => text === 'please')) { Object.assign(word, { action: 'start', role: undefined }) }
  } else if (!rest.some(({ text }) => POINTERS.includes(text))) {
    // To make a reservation is to book.
    word.action = MADE.find(action => rest.some(other => other.action === action)) ?? word.action
  }
}

/** Turns text into words, with synonyms replaced and the lexicon's senses attached. */
export class Reader {
  private readonly synonyms = new Phrases<Word[]>()
  private readonly written = new Phrases<Sense>()
  private readonly inflected = new Phrases<Sense>()
  private readonly topical = new Phrases<Pick<Word, 'concept' | 'topics'>>()

  /** Each group of synonyms is read as its first member. */
  constructor (synonyms: ReadonlyArray<readonly string[]> = []) {
    for (const group of synonyms) {
      for (const phrase of group) { this.synonyms.at(stems(phrase)).value = split(group[0]) }
    }
    for (const [action, verbs] of Object.entries(ACTIONS) as Array<[Action, string[]]>) {
      for (const verb of verbs) { this.inflected.at(stems(verb)).value = { action } }
    }
    const define = (phrases: string[], sense: Sense): void => {
      for (const phrase of phrases) { this.written.at(split(phrase).map(word => word.text)).value = sense }
    }
    const [english, chinese] = ['en', 'zh'].map(locale => new Intl.DisplayNames(locale, { type: 'language' }))
    for (const language of LANGUAGES) {
      const name = chinese.of(language) ?? language
      define([language, english.of(language) ?? language, name, name.replace('语', '文')], { language })
    }
    TOPICS.trim().split('\n').forEach((line, topic) => {
      line.split(' | ').forEach((phrases, side) => {
        for (const phrase of phrases.split(' ')) {
          const entry = this.topical.at(stems(phrase))
          entry.value = { concept: side === 0 ? topic : entry.value?.concept, topics: [...entry.value?.topics ?? [], topic] }
        }
      })
    })
    define(PLAIN, {})
    define(FILLERS, { role: 'filler' })
    define(NEGATIONS, { role: 'negation' })
    define(CONJUNCTIONS, { role: 'conjunction' })
  }

  read (text: string): Word[] {
    const words = this.withSynonyms(split(text))
    for (let at = 0; at < words.length;) {
      const written = this.written.find(words, at, 'text')
      const inflected = this.inflected.find(words, at, 'stem')
      const found = (inflected?.length ?? 0) > (written?.length ?? 0) ? inflected : written
      const length = found?.length ?? 1
      for (let i = 0; i < length; i++) { Object.assign(words[at + i], found?.value).continues = i > 0 }
      at += length
    }
    words.forEach((_, at) => { readInContext(words, at) })
    for (let at = 0; at < words.length;) {
      const found = this.topical.find(words, at, 'stem')
      const end = at + (found?.length ?? 1)
      for (; at < end; at++) { Object.assign(words[at], found?.value) }
    }
    return words
  }

  knows (word: string): boolean {
    return this.written.has(word) || [this.inflected, this.topical, this.synonyms].some(phrases => phrases.has(stem(word)))
  }

  private withSynonyms (words: Word[]): Word[] {
    const replaced: Word[] = []
    for (let at = 0; at < words.length;) {
      const found = this.synonyms.find(words, at, 'stem')
      const { clause } = words[at]
      replaced.push(...found?.value.map(word => ({ ...word, clause })) ?? [words[at]])
      at += Math.max(1, found?.length ?? 1)
    }
    return replaced
  }
}
