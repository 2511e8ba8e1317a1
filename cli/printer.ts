import { toJson } from '../node/json.ts'
import { MiB } from '../protocols/limits.ts'
import { plain } from '../protocols/plain.ts'
import type { Output } from './output.ts'

/** Prints values one a line. Those that come during a write go together in the next. */
export class Printer {
  /** Resolves once all so far is written. */
  written = Promise.resolve()
  private readonly parts: Array<string | Uint8Array> = []
  private size = 0

  /** If it is `raw`, text and bytes are printed as they are. */
  constructor (private readonly output: Output, private readonly raw: boolean) {}

  /** Returns a promise if the reader has fallen behind. */
  print (value: unknown): Promise<void> | undefined {
    const part = this.raw && value instanceof Uint8Array ? value : `${this.raw && typeof value === 'string' ? value : plain(toJson(value))}\n`
    if (this.parts.push(part) === 1) { this.written = this.written.then(async () => this.write()) }
    return (this.size += part.length) > MiB ? this.written : undefined
  }

  private async write (): Promise<void> {
    const parts = this.parts.splice(0)
    this.size = 0
    return this.output.raw(parts.every(part => typeof part === 'string') ? parts.join('') : Buffer.concat(parts.map(part => Buffer.from(part))))
  }
}
