import type { Work } from './work.ts'

const LOPSIDED = 3

type Line = Map<Work, () => void>

/** Runs that wait, in one line for each caller. The lines take turns, and each keeps its order of arrival. */
export class FairQueue {
  size = 0
  /** The line whose turn is next comes first. */
  private readonly lines = new Map<string, Line>()

  /** How many callers wait. */
  get callers (): number {
    return this.lines.size
  }

  /** How many would start before a run that was added now. */
  ahead (run: Work): number {
    const turns = this.lengthFor(run) + 1
    let ahead = 0
    for (const line of this.lines.values()) { ahead += Math.min(line.size, turns) }
    return ahead
  }

  /** Whether another caller's line is far longer than this one's. Callers that flood alike are not. */
  isOutnumbered (run: Work): boolean {
    const most = LOPSIDED * this.lengthFor(run) + 1
    for (const line of this.lines.values()) { if (line.size > most) { return true } }
    return false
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

  private lengthFor ({ caller }: Work): number {
    return this.lines.get(caller.id)?.size ?? 0
  }
}
