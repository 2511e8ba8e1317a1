import type { Storage } from './platform/storage.ts'

/** The older half of a file of lines, then the newer. */
export function halvesOf (path: string): [string, string] {
  return [`${path}.1`, path]
}

/** A file of lines that keeps about its newest `maxBytes`: when it reaches half of that, it replaces `PATH.1`. */
export class LinesFile {
  /** Unknown after a write that failed. */
  private size?: number

  constructor (private readonly storage: Pick<Storage, 'append' | 'rename'>, private readonly path: string, private readonly maxBytes: number, private readonly heading = '') {
    this.size = this.open()
  }

  /** `text` is whole lines. */
  append (text: string): void {
    const isFull = (this.size ?? this.open()) + Buffer.byteLength(text) > this.maxBytes / 2
    this.size = undefined
    if (isFull) { this.storage.rename(this.path, halvesOf(this.path)[0]) }
    this.size = this.storage.append(this.path, isFull ? this.heading + text : text)
  }

  /** A crash or a full disk may have cut the last line short. */
  private open (): number {
    const isEmpty = this.storage.append(this.path, '') === 0
    return this.storage.append(this.path, isEmpty ? this.heading : `\n${this.heading}`)
  }
}
