/** What a table shows where there is no value. */
const NONE = '-'

export function time (at: number | undefined): string {
  return at === undefined ? NONE : new Date(at).toISOString()
}

export function duration (ms: number | undefined): string {
  if (ms === undefined) { return NONE }
  return ms >= 10_000 ? `${(ms / 1000).toFixed(1)}s` : `${ms.toFixed(ms < 100 ? 1 : 0)}ms`
}

export function percent (share: number | null | undefined): string {
  return share == null ? NONE : `${(100 * share).toFixed(1)}%`
}
