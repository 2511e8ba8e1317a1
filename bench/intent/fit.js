// Fits node/intent/weights.ts. See "Intent matching" in bench/README.md.
import { writeFileSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { narrowed, smallSets } from '../../dist/test/node/intent/sets.js'
import { cachedEmbedder } from './cached-embedder.js'
import { fitConfidence } from './fit-confidence.js'
import { fitTerms } from './fit-terms.js'
import { absence, half, PUBLIC, publicSet, sample, shuffled, withExamples } from './sets.js'

// Shares `total` evenly among the queries of some sets.
function weighted (sets, total) {
  const count = sets.reduce((sum, { queries }) => sum + queries.length, 0)
  return sets.map(set => ({ ...set, weight: total / count }))
}

// The whole catalog, and parts of it of every size, with all, few or none of their examples.
function variantsOf (name) {
  const set = half(publicSet(name), 0)
  // The Chinese set has English descriptions, so without examples it could teach nothing.
  const examples = { clinc150: [10, 2, 0], toole: [0], 'massive-zh': [10, 3] }[name]
  const parts = [1, 1, 2, 3, 5, 10, 20, 40].flatMap((size, i) => Array.from({ length: size < 10 ? 12 : 6 }, (_, round) =>
    sample(withExamples(set, examples[round % examples.length]), size, `${i}/${round}`, { queries: 8 + 2 * size, strays: size < 10 ? 1 : 0.4 })))
  // The sets have few requests that nothing can serve, or none, while callers make many, so capabilities are left out.
  // The shares are set so that nine calls in ten are right from 0.7, which takes most caution on the noisiest set.
  const kept = name === 'toole' ? 0.5 : 0.82
  const holed = [0, 1].map(seed => narrowed(set, shuffled(set.catalog, seed).slice(0, kept * set.catalog.length)))
  return [...weighted([set], 0.2), ...weighted(holed, 0.6), ...weighted(parts, 0.4)]
}

function smallVariants () {
  const sets = smallSets('fitted')
  const parts = sets.flatMap(set => [1, 2].flatMap(size => set.catalog.map((_, i) => {
    const part = narrowed(set, [...set.catalog, ...set.catalog].slice(i, i + size))
    const strays = shuffled(part.queries.filter(({ expected }) => expected === null), i).slice(0, 8 * size)
    return { ...part, queries: [...part.queries.filter(({ expected }) => expected !== null), ...strays] }
  })))
  return [...weighted(sets, 0.8), ...weighted(parts, 1.2)]
}

const { values: { without } } = parseArgs({ options: { without: { type: 'string' } } })
if (absence() !== undefined) { throw new Error(absence()) }
const groups = Object.entries({ ...Object.fromEntries(PUBLIC.map(name => [name, variantsOf(name)])), small: smallVariants() }).filter(([name]) => name !== without)
const sets = groups.flatMap(([, sets]) => sets)
const english = groups.filter(([name]) => name !== 'massive-zh').flatMap(([, sets]) => sets)

const terms = fitTerms(sets)
const embedder = cachedEmbedder()
const weights = { terms, lexical: await fitConfidence(sets, terms), blended: await fitConfidence(english, terms, embedder) }
await embedder.close()

const block = ([name, lists]) => `  ${name}: {\n${Object.entries(lists).map(([key, list]) => `    ${key}: [${list.join(', ')}]`).join(',\n')}\n  }`
writeFileSync(new URL('../../node/intent/weights.ts', import.meta.url), `import type { Weights } from './matcher.ts'

/** Written by bench/intent/fit.js. Fit again after any change to the terms, the evidence or the word lists. */
export const WEIGHTS: Weights = {
${Object.entries(weights).map(block).join(',\n')}
}
`)
