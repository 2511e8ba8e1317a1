import { MAX_EXAMPLES } from '../../protocols/catalog.ts'
import type { Capability } from './profile.ts'

/**
 * Gives each name one entry. Providers of one capability may describe it differently: the first
 * description in alphabetical order stands, and the others count as examples.
 */
export function mergeCatalog (catalog: Iterable<Capability>): Map<string, Required<Capability>> {
  const groups = new Map<string, Capability[]>()
  for (const capability of catalog) {
    const group = groups.get(capability.name)
    if (group === undefined) { groups.set(capability.name, [capability]) } else { group.push(capability) }
  }
  return new Map([...groups].map(([name, group]) => {
    const [description = '', ...others] = [...new Set(group.map(entry => entry.description ?? ''))].filter(text => text !== '').sort()
    const examples = [...new Set([...others, ...group.flatMap(entry => entry.examples ?? [])])].sort().slice(0, MAX_EXAMPLES)
    return [name, { name, description, examples }]
  }))
}

export function sameTexts (a: Required<Capability>, b: Required<Capability>): boolean {
  return a.description === b.description && a.examples.length === b.examples.length && a.examples.every((example, i) => example === b.examples[i])
}
