import type { Storage } from './platform/storage.ts'

/** The older half of a file of lines, then the newer. */
export function halvesOf (path: string): [string, string] {
  return [`${path}.1`, path]
}

/** A file of lines that keeps about its newest `maxBytes`: when it reaches half of that, it replaces `PATH.1`. */
export class LinesFile {
  private size: number

  constructor (private readonly storage: Pick<Storage, 'append' | 'rename'>, private readonly path: string, private readonly maxBytes: number, private readonly heading = '') {
    // A crash may have cut the last line short.
    const isEmpty = storage.append(path, '') === 0
    this.size = storage.append(path, isEmpty ? heading : `\n${heading}`)
  }

  /** `text` is whole lines. */
  append (text: string): void {
    const isFull = this.size + Buffer.byteLength(text) > this.maxBytes / 2
    if (isFull) {
      this.storage.rename(this.path, halvesOf(this.path)[0])
      this.size = 0
    }
    this.size = this.storage.append(this.path, isFull ? this.heading + text : text)
  }
}
