import type { Word } from './words.ts'

/** Finds the longest known phrase at a place in a text. */
export class Phrases<T> {
  private readonly next = new Map<string, Phrases<T>>()
  value?: T

  at (keys: string[]): Phrases<T> {
    if (keys.length === 0) { return this }
    const child = this.next.get(keys[0]) ?? new Phrases<T>()
    this.next.set(keys[0], child)
    return child.at(keys.slice(1))
  }

  has (key: string): boolean {
    return this.next.get(key)?.value !== undefined
  }

  find (words: Word[], at: number, key: 'text' | 'stem', length = 0): { value: T, length: number } | undefined {
    const word = words.at(at + length)
    const longer = word?.clause === words[at].clause ? this.next.get(word[key])?.find(words, at, key, length + 1) : undefined
    return longer ?? (this.value === undefined ? undefined : { value: this.value, length })
  }
}
