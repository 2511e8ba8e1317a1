import { isPattern, matchesPattern } from '../../protocols/names.ts'

/** The names, or the topics, that a rule lists. */
export interface Patterns {
  readonly all: readonly string[]
  /** Whether one of them takes in all that `wanted` does. That is a name, or itself a pattern. */
  covers(wanted: string): boolean
  /** Whether one of them takes in any of it. */
  meets(wanted: string): boolean
}

/** `*` stands for any text. */
export class NamePatterns implements Patterns {
  readonly isAny: boolean
  private readonly exact: Set<string>
  private readonly wild: Array<{ start: string, pattern: string }>

  constructor (readonly all: readonly string[]) {
    this.isAny = all.includes('*')
    this.exact = new Set(all)
    this.wild = all.filter(isPattern).map(pattern => ({ start: pattern.slice(0, pattern.indexOf('*')), pattern }))
  }

  /** Only a `*` matches a `*`, so matching a pattern as a name tells whether it is covered. */
  covers (wanted: string): boolean {
    return this.isAny || this.exact.has(wanted) || this.wild.some(({ start, pattern }) => wanted.startsWith(start) && matchesPattern(pattern, wanted))
  }

  /** Calls and providers name one capability, never a pattern. */
  meets (wanted: string): boolean {
    return this.covers(wanted)
  }
}

/** As in a subscription, but that a lone `*` is every topic, as it is every capability. */
export class TopicPatterns implements Patterns {
  readonly all: readonly string[]
  private readonly levels: string[][]

  constructor (listed: readonly string[]) {
    this.all = listed.map(pattern => pattern === '*' ? '>' : pattern)
    this.levels = this.all.map(pattern => pattern.split('.'))
  }

  covers (wanted: string): boolean {
    return this.compare(wanted, (own, other) => own === '>' || (other !== '>' && (own === '*' || own === other)))
  }

  meets (wanted: string): boolean {
    return this.compare(wanted, (own, other) => own === other || [own, other].some(level => level === '*' || level === '>'))
  }

  private compare (wanted: string, fits: (own: string, other: string) => boolean): boolean {
    const others = wanted.split('.')
    return this.levels.some(levels => {
      const shared = Math.min(levels.length, others.length)
      const endsAlike = levels.length === others.length || levels[shared - 1] === '>' || others[shared - 1] === '>'
      return endsAlike && levels.slice(0, shared).every((level, at) => fits(level, others[at]))
    })
  }
}
