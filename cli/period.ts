import { z } from 'zod'
import { duration } from '../node/duration.ts'
import { checkSettings } from '../node/options.ts'

export interface PeriodFlags {
  since?: string
  until?: string
}

const moment = z.union([
  duration.transform(ago => Date.now() - ago),
  z.iso.datetime({ offset: true }).or(z.iso.datetime({ offset: true, precision: -1 })).or(z.iso.date()).transform(Date.parse)
], 'must be how long ago, such as 36h, or a time with its zone, such as 2030-01-31T09:00Z')

/** A time in ISO 8601, or a duration, which means that long ago. A time with no zone is refused, since what commands print is UTC. */
export function readMoment (text: string, flag: string): number {
  return Math.max(0, checkSettings(moment, text, flag))
}

export function readPeriod ({ since, until }: PeriodFlags): Record<keyof PeriodFlags, number | undefined> {
  return { since: since === undefined ? undefined : readMoment(since, '--since'), until: until === undefined ? undefined : readMoment(until, '--until') }
}
