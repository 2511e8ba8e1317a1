import { z } from 'zod'
import { duration } from '../node/duration.ts'
import { checkSettings } from '../node/options.ts'

export interface PeriodFlags {
  since?: string
  until?: string
}

/** A time in ISO 8601, or a duration, which means that long ago. With `local`, a time may leave out its zone. */
export function readMoment (text: string, flag: string, { local = false } = {}): number {
  const time = z.union([z.iso.datetime({ offset: true, local }), z.iso.datetime({ offset: true, local, precision: -1 }), z.iso.date()]).transform(Date.parse)
  const moment = z.union([duration.transform(ago => Date.now() - ago), time], 'must be how long ago, such as 36h, or a time with its zone, such as 2030-01-31T09:00Z')
  return Math.max(0, checkSettings(moment, text.trim().replace(/(?<=\d) (?=\d)/, 'T'), flag))
}

export function readPeriod ({ since, until }: PeriodFlags): Record<keyof PeriodFlags, number | undefined> {
  const read = (text: string | undefined, flag: string): number | undefined => text === undefined ? undefined : readMoment(text, flag, { local: true })
  return { since: read(since, '--since'), until: read(until, '--until') }
}
