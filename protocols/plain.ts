/** What a terminal would obey, or reorder text by. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu

/** Spells control characters out, but for those in `keep`, so that others' text stays text. JSON stays valid. */
export function plain (text: string, keep = ''): string {
  return text.replace(CONTROLS, found => keep.includes(found) ? found : `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`)
}
