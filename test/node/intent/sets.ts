import { readFileSync } from 'node:fs'
import { catalogSchema, queriesSchema } from '../../../node/intent/index.ts'
import type { Capability, Query } from '../../../node/intent/index.ts'

export interface LabelledSet {
  catalog: Capability[]
  queries: Query[]
}

// The sets are not compiled, so they stay beside the source.
export const SETS = new URL('../../../../test/node/intent/sets/', import.meta.url)

/** Reads a folder with `catalog.json` and `queries.json`. */
export function folderSet (folder: URL): LabelledSet {
  const read = (file: string): unknown => JSON.parse(readFileSync(new URL(file, folder), 'utf8'))
  return { catalog: catalogSchema.parse(read('catalog.json')), queries: queriesSchema.parse(read('queries.json')) }
}

export function smallSets (file: 'fitted' | 'held-out'): LabelledSet[] {
  return readFileSync(new URL(`${file}.txt`, SETS), 'utf8').trim().split(/\r?\n\r?\n/).slice(1).map(block => {
    const set: LabelledSet = { catalog: [], queries: [] }
    for (const entry of block.split(/^= /m).slice(1)) {
      const [[name, description, ...examples], texts] = entry.split(/\r?\n/).map(line => line.split(' | '))
      if (name !== 'none') { set.catalog.push({ name, description, examples }) }
      set.queries.push(...texts.map(text => ({ text, expected: name === 'none' ? null : name })))
    }
    return set
  })
}

/** The set with only some of its capabilities. Queries for the others are then out of scope. */
export function narrowed ({ queries }: LabelledSet, catalog: Capability[]): LabelledSet {
  return { catalog, queries: queries.map(({ text, expected }) => ({ text, expected: catalog.some(({ name }) => name === expected) ? expected : null })) }
}
