import type { Work } from './work.ts'

const LOPSIDED = 3

type Line = Map<Work, () => void>

/** Runs that wait, in one line for each caller. The lines take turns, and each keeps its order of arrival. */
export class FairQueue {
  size = 0
  /** The line whose turn is next comes first. */
  private readonly lines = new Map<string, Line>()

  /** How many of this caller's runs wait. */
  lengthFor ({ caller }: Work): number {
    return this.lines.get(caller.id)?.size ?? 0
  }

  /** How many would start before a run that was added now. */
  ahead (run: Work): number {
    const turns = this.lengthFor(run) + 1
    let ahead = 0
    for (const line of this.lines.values()) { ahead += Math.min(line.size, turns) }
    return ahead
  }

  /** The runs of the longest line, newest first, if that is far longer than this caller's. Callers that flood alike are refused at once, and do not trade places. */
  rivals (run: Work): Work[] {
    let longest: Line | undefined
    for (const line of this.lines.values()) { if (line.size > (longest?.size ?? LOPSIDED * this.lengthFor(run) + 1)) { longest = line } }
    return [...longest?.keys() ?? []].reverse()
  }

  hasNoticesBefore ({ caller }: Work): boolean {
    return [...this.lines].some(([id, line]) => id !== caller.id && [...line.keys()].some(({ arrival }) => arrival.isNotice))
  }

  add (run: Work, start: () => void): void {
    this.lines.set(run.caller.id, (this.lines.get(run.caller.id) ?? new Map<Work, () => void>()).set(run, start))
    this.size++
  }

  delete (run: Work): void {
    const line = this.lines.get(run.caller.id)
    if (line?.delete(run) !== true) { return }
    this.size--
    if (line.size === 0) { this.lines.delete(run.caller.id) }
  }

  /** The queue must not be empty. */
  shift (): [Work, () => void] {
    const [[caller, line]] = this.lines
    const [next] = line
    this.delete(next[0])
    if (this.lines.delete(caller)) { this.lines.set(caller, line) }
    return next
  }
}
