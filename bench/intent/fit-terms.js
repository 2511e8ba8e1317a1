import { mergeCatalog } from '../../dist/node/intent/catalog.js'
import { softmax } from '../../dist/node/intent/confidence.js'
import { PRESENCE_TRAITS, profileOf } from '../../dist/node/intent/profile.js'
import { Reader } from '../../dist/node/intent/reader.js'
import { requestOf } from '../../dist/node/intent/request.js'
import { dot, TERM_TRAITS, termTraits } from '../../dist/node/intent/term-index.js'
import { KINDS } from '../../dist/node/intent/terms.js'
import { addScaled, descend } from './descend.js'

// A query that no weights can get right must not pull on them, so the loss is -log(p + HOPELESS).
const HOPELESS = 0.02
const TERM_AT = KINDS.length
const PRESENCE_AT = TERM_AT + TERM_TRAITS.length

function prepare ({ catalog, queries, weight }, reader) {
  const capabilities = [...mergeCatalog(catalog).values()]
  const presences = capabilities.flatMap((capability, slot) => profileOf(capability, reader).presences.map(presence => ({ ...presence, slot })))
  const postings = new Map()
  presences.forEach(({ key }, i) => postings.set(key, [...postings.get(key) ?? [], i]))
  const rows = queries.filter(({ expected }) => expected !== null).map(({ text, expected }) => {
    const request = requestOf(text, reader)
    const terms = [...request.terms].filter(([key]) => postings.has(key)).map(([key, term]) => ({
      kind: KINDS.indexOf(term.kind), share: term.share, holders: postings.get(key), traits: termTraits(term, request.words.length, postings.get(key).length, capabilities.length)
    }))
    return { terms, right: capabilities.findIndex(({ name }) => name === expected) }
  })
  return { size: capabilities.length, presences, slots: Int32Array.from(presences, ({ slot }) => slot), rows, weight }
}

function addGradient ({ size, presences, slots, rows, weight }, weights, gradient) {
  const [term, presence] = [weights.slice(TERM_AT, PRESENCE_AT), weights.slice(PRESENCE_AT)]
  const held = Float64Array.from(presences, ({ share, traits }) => share * Math.exp(dot(traits, presence)))
  const pulls = new Float64Array(held.length)
  for (const { terms, right } of rows) {
    const asked = terms.map(({ kind, share, traits }) => share * Math.exp(weights[kind] + dot(traits, term)))
    const scores = new Array(size).fill(0)
    terms.forEach(({ holders }, t) => { for (const i of holders) { scores[slots[i]] += asked[t] * held[i] } })
    const errors = softmax(scores)
    const scale = weight * errors[right] / (errors[right] + HOPELESS)
    errors[right]--
    terms.forEach(({ kind, holders, traits }, t) => {
      let total = 0
      for (const i of holders) {
        const pull = scale * errors[slots[i]] * asked[t] * held[i]
        pulls[i] += pull
        total += pull
      }
      gradient[kind] += total
      addScaled(gradient, traits, total, TERM_AT)
    })
  }
  presences.forEach(({ traits }, i) => addScaled(gradient, traits, pulls[i], PRESENCE_AT))
}

// Fits the term weights so that a softmax of the scores picks the right capability.
export function fitTerms (sets) {
  const reader = new Reader()
  const prepared = sets.filter(({ catalog }) => catalog.length >= 4).map(set => prepare(set, reader))
  const start = [...KINDS.map(() => 0), ...[...TERM_TRAITS, ...PRESENCE_TRAITS].map(trait => ({ rarity: 1, repeats: 0.5 })[trait] ?? 0)]
  const weights = descend(start, { steps: 70, rate: 0.12, decay: 0.002 }, (weights, gradient) => {
    for (const set of prepared) { addGradient(set, weights, gradient) }
  })
  return { kinds: weights.slice(0, TERM_AT), term: weights.slice(TERM_AT, PRESENCE_AT), presence: weights.slice(PRESENCE_AT) }
}
