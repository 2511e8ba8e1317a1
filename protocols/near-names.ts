import { distance } from 'fastest-levenshtein'

const MOST = 3

/** The names that someone who typed `wanted` may have meant, nearest first. */
export function nearNames (wanted: string, names: Iterable<string>, exists: (name: string) => boolean = () => true): string[] {
  const typed = wanted.toLowerCase()
  const reach = Math.max(2, Math.floor(typed.length / 3))
  const near: Array<{ name: string, edits: number }> = []
  for (const name of names) {
    const known = name.toLowerCase()
    const related = typed.length >= 3 && known.length >= 3 && (known.includes(typed) || typed.includes(known))
    const edits = related || Math.abs(known.length - typed.length) <= reach ? distance(typed, known) : Infinity
    if (name !== wanted && (related || edits <= reach) && exists(name)) { near.push({ name, edits }) }
  }
  return near.sort((a, b) => a.edits - b.edits).slice(0, MOST).map(({ name }) => name)
}
