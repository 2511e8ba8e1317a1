import { toJson } from '../node/json.ts'
import { MiB } from '../protocols/limits.ts'
import { plain } from '../protocols/plain.ts'
import { ReachError, codeOf, messageOf } from '../protocols/reach-error.ts'

const MAX_UNREAD_NOTES = MiB

type Cell = string | number

/** A command's standard output. No text passes through it with a control character that a terminal would obey. */
export class Output {
  readonly isTerminal: boolean
  private readonly broken = new AbortController()
  private lostNotes = 0

  constructor (private readonly stream: NodeJS.WriteStream, readonly wantsJson: boolean) {
    this.isTerminal = stream.isTTY
  }

  /** Aborts when a write fails, as it does once the reader has gone. */
  get closed (): AbortSignal {
    return this.broken.signal
  }

  /** A reader that has had enough is no failure. A full disk is one. */
  check (): void {
    const { aborted, reason } = this.closed
    if (aborted && codeOf(reason) !== 'EPIPE') { throw new ReachError('UNAVAILABLE', `cannot write the output: ${messageOf(reason)}`) }
  }

  /** With `--json` prints the value, and otherwise what `forPeople` does. */
  async report (value: unknown, forPeople: () => Promise<void>): Promise<void> {
    return this.wantsJson ? this.json(value) : forPeople()
  }

  async lines (...lines: string[]): Promise<void> {
    return this.write(lines.map(line => `${plain(line)}\n`).join(''))
  }

  /** Indented on a terminal, and one line elsewhere. */
  async json (value: unknown, indent = this.isTerminal ? 2 : 0): Promise<void> {
    return this.write(`${plain(toJson(value, indent), '\n')}\n`)
  }

  /** Text and bytes as they are, but that a terminal gets no control character beyond line breaks and tabs. */
  async raw (data: string | Uint8Array): Promise<void> {
    return this.write(this.isTerminal ? plain(Buffer.from(data).toString(), '\n\t') : data)
  }

  /** Aligned columns under `headings` on a terminal. Elsewhere tabs part the cells, and there are no headings. */
  async table (headings: string[], rows: Cell[][]): Promise<void> {
    const cells = (this.isTerminal && headings.length > 0 ? [headings, ...rows] : rows).map(row => row.map(cell => plain(String(cell))))
    if (!this.isTerminal) { return this.write(cells.map(row => `${row.join('\t')}\n`).join('')) }
    // It is slow to load, and most commands print no table.
    const { default: stringWidth } = await import('string-width')
    const widths = (cells[0] ?? []).map((_, column) => cells.reduce((widest, row) => Math.max(widest, stringWidth(row[column])), 0))
    const align = (row: string[]): string => row.map((cell, column) => cell + ' '.repeat(widths[column] - stringWidth(cell))).join('  ').trimEnd()
    return this.write(cells.map(row => `${align(row)}\n`).join(''))
  }

  /** For the person, on standard error. A log that nobody reads holds nothing up: it loses lines, and later says how many. */
  note (text: string): void {
    if (process.stderr.writableLength > MAX_UNREAD_NOTES) {
      this.lostNotes++
      return
    }
    process.stderr.write(`${this.lostNotes === 0 ? '' : `(${this.lostNotes} lines were dropped, since nobody read them)\n`}${plain(text)}\n`)
    this.lostNotes = 0
  }

  /** Resolves once it is written, so that a slow reader slows the command. */
  private async write (data: string | Uint8Array): Promise<void> {
    return new Promise(resolve => {
      this.stream.write(data, err => {
        if (err != null) { this.broken.abort(err) }
        resolve()
      })
    })
  }
}
