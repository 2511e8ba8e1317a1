import { z } from 'zod'
import { ReachError } from '../../protocols/reach-error.ts'
import { verdictOn } from './thresholds.ts'
import type { Match } from './matcher.ts'
import type { Capability } from './profile.ts'

export const catalogSchema = z.array(z.object({
  name: z.string().min(1),
  description: z.string().default(''),
  examples: z.array(z.string()).default([])
}))

export const queriesSchema = z.array(z.object({
  text: z.string(),
  /** The capability to call, or null where none should be. */
  expected: z.string().nullable()
}))

export type Query = z.output<typeof queriesSchema>[number]

export interface Trial {
  expected: string | null
  matches: Match[]
}

/** What `ask` would do at one threshold. `right`, `wrong` and `abstained` add up to the number of queries. */
export interface SweepRow {
  threshold: number
  right: number
  wrong: number
  abstained: number
  /** The share of calls that are right, or null with no call. */
  precision: number | null
  /** The share of in-scope queries that cause a call, or null with none. */
  coverage: number | null
  /** The share of out-of-scope queries that cause a call, or null with none. */
  outOfScopeCalled: number | null
}

/** A mistyped name would count as the matcher's error, so it is refused. */
export function checkExpected (catalog: readonly Capability[], queries: readonly Query[]): void {
  const names = new Set(catalog.map(({ name }) => name))
  const at = queries.findIndex(({ expected }) => expected !== null && !names.has(expected))
  if (at >= 0) {
    throw new ReachError('INVALID_INPUT', `query ${at + 1} expects ${JSON.stringify(queries[at].expected)}, which is not in the catalog. Use null where nothing should be called.`)
  }
}

const share = (part: number, whole: number): number | null => whole === 0 ? null : part / whole

/** The share of in-scope queries whose best match is right, whatever its confidence. */
export function topAccuracy (trials: readonly Trial[]): number | null {
  const inScope = trials.filter(({ expected }) => expected !== null)
  return share(inScope.filter(({ expected, matches }) => matches.at(0)?.capability === expected).length, inScope.length)
}

export function sweep (trials: readonly Trial[], thresholds: readonly number[] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]): SweepRow[] {
  const outOfScope = trials.filter(({ expected }) => expected === null).length
  return thresholds.map(threshold => {
    const calls = trials.filter(({ matches }) => verdictOn(matches, { call: threshold, fallback: threshold }).action === 'call')
    const right = calls.filter(({ expected, matches }) => matches[0].capability === expected).length
    const strays = calls.filter(({ expected }) => expected === null).length
    return {
      threshold,
      right,
      wrong: calls.length - right,
      abstained: trials.length - calls.length,
      precision: share(right, calls.length),
      coverage: share(calls.length - strays, trials.length - outOfScope),
      outOfScopeCalled: share(strays, outOfScope)
    }
  })
}
