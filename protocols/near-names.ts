import { distance } from 'fastest-levenshtein'

const MOST = 3

/** `exists` may be costly, so it is asked of as few as can be. */
function firstFew (names: string[], exists: (name: string) => boolean): string[] {
  const found = new Set<string>()
  for (const name of names) {
    if (found.size < MOST && exists(name)) { found.add(name) }
  }
  return [...found]
}

/** The names that someone who typed `wanted` may have meant, nearest first. */
export function nearNames (wanted: string, names: Iterable<string>, exists: (name: string) => boolean = () => true): string[] {
  const typed = wanted.toLowerCase()
  const reach = Math.max(2, Math.floor(typed.length / 3))
  const near: Array<{ name: string, edits: number }> = []
  for (const name of names) {
    const known = name.toLowerCase()
    const related = typed.length >= 3 && known.length >= 3 && (known.includes(typed) || typed.includes(known))
    const edits = related || Math.abs(known.length - typed.length) <= reach ? distance(typed, known) : Infinity
    if (name !== wanted && (related || edits <= reach)) { near.push({ name, edits }) }
  }
  return firstFew(near.sort((a, b) => a.edits - b.edits).map(({ name }) => name), exists)
}

const wordsOf = (name: string): string[] => name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, '.').toLowerCase().split(/[._:-]+/).filter(word => word !== '')

/**
 * The same for a capability: its words in another order or spelling, then typing errors, then names that share words with it.
 * Those words must be more than `leastShare` of the letters of both.
 */
export function nearCapabilities (wanted: string, names: string[], leastShare: number, exists: (name: string) => boolean = () => true): string[] {
  const words = wordsOf(wanted)
  const sharing = names.flatMap(name => {
    const lowered = name.toLowerCase()
    if (name === wanted || !words.some(word => lowered.includes(word))) { return [] }
    const own = wordsOf(name)
    const share = own.filter(word => words.includes(word)).join('').length / Math.max(own.join('').length, words.join('').length)
    return share > leastShare ? { name, share } : []
  }).sort((a, b) => b.share - a.share)
  const same = sharing.filter(({ share }) => share === 1)
  return firstFew([...same.map(({ name }) => name), ...nearNames(wanted, names, exists), ...sharing.map(({ name }) => name)], exists)
}
