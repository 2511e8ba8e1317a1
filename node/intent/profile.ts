import { MAX_TEXT } from '../../protocols/catalog.ts'
import { affirmed, directionOf, grammarOf, isTelling, senseOf } from './grammar.ts'
import { DRASTIC } from './lexicon.ts'
import { isPhrasing, termsOf } from './terms.ts'
import { spelling, split } from './words.ts'
import type { Action } from './lexicon.ts'
import type { Reader } from './reader.ts'
import type { Terms } from './terms.ts'
import type { Word } from './words.ts'

/** One entry of a catalog. */
export interface Capability {
  name: string
  description?: string
  examples?: readonly string[]
}

/** All that the matcher keeps of one capability. Nothing in it depends on the rest of the catalog. */
export interface Profile {
  capability: Required<Capability>
  spelling: string
  /** The hashes of the terms of its name, its description and each example. */
  texts: Int32Array[]
  /** The telling words of its name, and of its description. */
  name: Word[]
  description: Word[]
  /** What `keysOf` gives for those words, and for every word in it. */
  subject: Set<string | number>
  vocabulary: Set<string | number>
  topics: Set<number>
  /** What its name, or else its description, says that it does. */
  purpose: Set<Action>
  /** That, and what its description and examples give as orders. */
  does: Set<Action>
  mentions: Set<Action>
  /** The first word after each negation in its examples, or '' where none follows. */
  refuses: Set<string>
  direction: { from?: string, to?: string }
}

export const PRESENCE_TRAITS = ['repeats', 'inName', 'inDescription', 'phrasingOfNoExample', 'brevity', 'noExamples'] as const

/** A term in a capability, with the values of `PRESENCE_TRAITS`. */
export interface Presence {
  key: number
  share: number
  traits: number[]
}

/** The ways to say that two words mean the same: by stem, or by the topic that both name. */
export function keysOf (word: Word): Array<string | number> {
  return word.concept === undefined ? [senseOf(word)] : [senseOf(word), word.concept]
}

function presencesOf (texts: Array<{ terms: Terms, length: number }>): Presence[] {
  const found = new Map<number, Presence>()
  const noExamples = Number(texts.length === 2)
  texts.forEach(({ terms, length }, i) => {
    const brevity = Math.log(9 / length) / 2
    for (const [key, { kind, share }] of terms) {
      let presence = found.get(key)
      if (presence === undefined) { found.set(key, presence = { key, share, traits: [0, 0, 0, Number(isPhrasing(kind)), brevity, noExamples] }) }
      const { traits } = presence
      traits[0]++
      if (i < 2) { traits[1 + i] = 1 } else { traits[3] = 0 }
      traits[4] = Math.max(traits[4], brevity)
    }
  })
  const presences = [...found.values()]
  for (const { traits } of presences) { traits[0] = Math.log(traits[0]) }
  return presences
}

/** `sendemail` is two words, if the lexicon or the description has both. */
function parted (text: string, description: Word[], reader: Reader): string {
  const known = (part: string): boolean => description.some(word => word.text === part) || reader.knows(part)
  if (known(text)) { return text }
  for (let at = 3; at <= text.length - 3; at++) {
    if (known(text.slice(0, at)) && known(text.slice(at))) { return `${text.slice(0, at)} ${text.slice(at)}` }
  }
  return text
}

/** In `cancel_booking` and `booking.query` the booking is what is acted on. */
function purposeOf (name: Word[], described: Set<Action>): Set<Action> {
  const named = name.flatMap(word => word.action ?? [])
  const drastic = named.filter(action => DRASTIC.includes(action))
  const verbs = named.filter(action => action !== 'book' && action !== 'pay')
  return new Set([drastic, verbs, described.has('read') ? ['read' as const] : named].find(actions => actions.length > 0) ?? described)
}

export function profileOf (capability: Required<Capability>, reader: Reader): { profile: Profile, presences: Presence[] } {
  const described = reader.read(capability.description)
  const name = reader.read(split(capability.name).map(({ text }) => parted(text, described, reader)).join(' '))
  // A description that repeats the name is no further evidence.
  const description = spelling(described) === spelling(name) ? [] : affirmed(described)
  const texts = [name, description, ...capability.examples.map(example => reader.read(example))]
  // Later sentences often speak of other capabilities: "To cancel, use ...".
  const summary = affirmed(reader.read(capability.description.slice(0, MAX_TEXT).split(/[.;!?]\s|[。；\n]/)[0]))
  const grammars = texts.with(1, summary).map(grammarOf)
  const terms = texts.map(words => ({ terms: termsOf(words), length: words.length }))
  const purpose = purposeOf(name, grammars[1].commands)
  const profile: Profile = {
    capability,
    spelling: spelling(reader.read(capability.name)),
    texts: terms.map(text => new Int32Array([...text.terms.keys()])),
    name: name.filter(isTelling),
    description: description.filter(isTelling),
    subject: new Set([...name, ...description].filter(isTelling).flatMap(keysOf)),
    vocabulary: new Set(),
    topics: new Set(),
    purpose,
    does: new Set([...purpose, ...grammars[1].commands, ...grammars.slice(2).flatMap(grammar => [...grammar.asks])]),
    mentions: new Set(grammars.flatMap(grammar => [...grammar.mentions])),
    refuses: new Set(grammars.slice(2).flatMap(grammar => grammar.refusals.map(words => words.at(0)?.stem ?? ''))),
    direction: directionOf(name)
  }
  for (const words of texts) {
    for (const word of words) {
      for (const key of keysOf(word)) { profile.vocabulary.add(key) }
      word.topics?.forEach(topic => profile.topics.add(topic))
    }
  }
  return { profile, presences: presencesOf(terms) }
}
