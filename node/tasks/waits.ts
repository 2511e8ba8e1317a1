import { backOff } from '../../protocols/clock.ts'
import { HOUR, MINUTE, SECOND } from '../../protocols/limits.ts'

export const LONGEST_RETRY = MINUTE
export const LONGEST_RECHECK = HOUR

/** Doubles from `first` with each failure, up to a minute. */
export function retryWait (failures: number, first = SECOND): number {
  return backOff(Math.max(0, failures - 1), first, LONGEST_RETRY)
}

/** How long until a sender asks again after a task that is with its provider. Reports are pushed, so this only repairs. */
export function recheck (age: number): number {
  return Math.floor(Math.min(LONGEST_RECHECK, Math.max(MINUTE, age)))
}
