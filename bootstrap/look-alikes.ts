import { Reader } from '../node/intent/reader.ts'
import { spelling } from '../node/intent/words.ts'

/** After these the order of words matters: `celsius_to_kelvin` is not `kelvin_to_celsius`. */
const ORDERING = new Set(['to', 'from', 'into', 'by'])
/** Ways to read that an API offers side by side. */
const DISTINCT = new Set(['list', 'search', 'status', 'history', 'track'])
/** Words that add nothing to a name. The matcher passes over many more, which in a name may be the whole difference, as in `scale.up`. */
const NOISE = new Set(['the', 'of', 'my', 'today', 'now', 'current', 'info', 'information', 'tool', 'service', 'api'])

/** Groups capability names that say one thing in different ways, such as `weather.query`, `getWeather` and `today_weather`. */
export class LookAlikes {
  private readonly reader: Reader
  /** Of the names that were grouped last. */
  private keys = new Map<string, string[]>()

  constructor (synonyms: string[][]) {
    this.reader = new Reader(synonyms)
  }

  /** Takes each tenant's names, and gives the groups of two or more within each. */
  group (byTenant: Map<string, string[]>): Array<{ tenant: string, names: string[] }> {
    const before = this.keys
    this.keys = new Map([...byTenant.values()].flat().map(name => [name, before.get(name) ?? this.keysOf(name)]))
    return [...byTenant].flatMap(([tenant, names]) => {
      const groups = new Map<string, string[]>()
      for (const name of names.toSorted()) {
        const keys = this.keys.get(name) ?? []
        const group = keys.map(key => groups.get(key)).find(found => found !== undefined) ?? []
        group.push(name)
        for (const key of keys.filter(key => !groups.has(key))) { groups.set(key, group) }
      }
      return [...new Set(groups.values())].filter(group => group.length > 1).map(group => ({ tenant, names: group }))
    })
  }

  /** Its letters, and its meaning. A name with no verb is taken to read. */
  private keysOf (name: string): string[] {
    const words = this.reader.read(name)
    const parts = words.flatMap(({ action, role, stem, text, unspaced }) => {
      if (DISTINCT.has(text)) { return stem }
      return action === 'read' || NOISE.has(text) || (unspaced && role === 'filler') ? [] : action ?? stem
    })
    const meaning = words.some(({ text }) => ORDERING.has(text)) ? parts : [...new Set(parts)].sort()
    return [`=${spelling(words)}`, ...meaning.length === 0 ? [] : [meaning.join(' ')]]
  }
}
