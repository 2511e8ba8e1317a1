import { fieldPath } from '../../protocols/field-path.ts'

const MOST = 10

export interface Difference {
  /** Such as `result.total`, `error.code` or `call "order.query".input.id`. */
  at: string
  /** Absent where there was nothing. */
  recorded?: unknown
  replayed?: unknown
}

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

/** The first places where two recorded values differ. Nothing is known to differ from a value that was left out. */
export function differences (root: string, recorded: unknown, replayed: unknown): Difference[] {
  const found: Difference[] = []
  function compare (keys: Array<string | number>, before: unknown, after: unknown): void {
    if (found.length >= MOST || before === after || (isContainer(before) && '$omitted' in before)) { return }
    if (!isContainer(before) || !isContainer(after) || Array.isArray(before) !== Array.isArray(after)) {
      found.push({ at: fieldPath(root, keys), recorded: before, replayed: after })
      return
    }
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      const [one, other] = [before, after].map(value => Object.hasOwn(value, key) ? value[key] : undefined)
      compare([...keys, Array.isArray(before) ? Number(key) : key], one, other)
    }
  }
  compare([], recorded, replayed)
  return found
}
