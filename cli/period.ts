import { duration } from '../node/duration.ts'
import { quote } from '../protocols/field-path.ts'
import { ReachError } from '../protocols/reach-error.ts'

export interface PeriodFlags {
  since?: string
  until?: string
}

function moment (text: string, flag: string): number {
  const time = /^\d{4}-\d\d/.test(text) ? Date.parse(text) : Date.now() - (duration.safeParse(text).data ?? NaN)
  if (Number.isNaN(time)) { throw new ReachError('INVALID_CONFIG', `${flag} ${quote(text)}: give a time such as 2027-01-02T09:30Z, or a duration such as 15m.`) }
  return Math.max(0, time)
}

/** Each is a time in ISO 8601, or a duration, which means that long ago. */
export function readPeriod ({ since, until }: PeriodFlags): Record<keyof PeriodFlags, number | undefined> {
  return { since: since === undefined ? undefined : moment(since, '--since'), until: until === undefined ? undefined : moment(until, '--until') }
}
