import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { folderSet, narrowed } from '../../dist/test/node/intent/sets.js'

export const PUBLIC = ['clinc150', 'toole', 'massive-zh']

const folder = process.env.ROUTING_DATA === undefined
  ? fileURLToPath(new URL('../../../shared/routing', import.meta.url))
  : resolve(process.env.INIT_CWD ?? '.', process.env.ROUTING_DATA)

// Says what is missing, if anything is.
export function absence () {
  const missing = PUBLIC.filter(name => !existsSync(resolve(folder, name, 'catalog.json')))
  return missing.length === 0 ? undefined : `the public intent sets (${missing.join(', ')}) are not in ${folder}. Set ROUTING_DATA to the folder that holds them`
}

export const publicSet = name => folderSet(pathToFileURL(`${resolve(folder, name)}/`))

// The same order for the same seed.
export function shuffled (items, seed) {
  return items.map((item, i) => ({ item, key: createHash('md5').update(`${seed}/${i}`).digest().readUInt32BE() }))
    .sort((a, b) => a.key - b.key).map(({ item }) => item)
}

// Half 0 is fitted on, and half 1 never is.
export const half = (set, which) => ({ ...set, queries: shuffled(set.queries, 'halves').filter((_, i) => i % 2 === which) })

export const withExamples = (set, count) => ({ ...set, catalog: set.catalog.map(capability => ({ ...capability, examples: capability.examples.slice(0, count) })) })

// A random part of the catalog, with up to `queries` of its own queries and `strays` times as many others.
export function sample (set, size, seed, { queries = 40, strays = 0.5 } = {}) {
  const part = narrowed(set, shuffled(set.catalog, seed).slice(0, size))
  const own = shuffled(part.queries.filter(query => query.expected !== null), seed).slice(0, queries)
  const others = shuffled(part.queries.filter(query => query.expected === null), seed).slice(0, Math.ceil(own.length * strays))
  return { catalog: part.catalog, queries: [...own, ...others] }
}
