import type { TaskRecord } from './records.ts'

/** Begins the id of a task that its sender named with a `ref`. Every other id holds a stamp, and sorts below these. */
export const NAMED = 'dr'

/** A time in microseconds, as text that sorts by it. */
export function stamp (microseconds: number): string {
  return microseconds.toString(36).padStart(11, '0')
}

/** Text by which tasks sort from oldest to newest. */
export function rankOf ({ id, created }: Pick<TaskRecord, 'id' | 'created'>): string {
  return id.startsWith(NAMED) ? stamp(Math.floor(created) * 1000) + id : id.slice(1)
}
