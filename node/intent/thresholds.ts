import { z } from 'zod'
import type { Match } from './matcher.ts'

export interface Thresholds {
  /** From this confidence the best match is called. Default: 0.7. */
  call: number
  /** From this one it goes to the fallback. Default: 0.4, or `call` if that is lower. */
  fallback: number
}

export const DEFAULT_THRESHOLDS: Readonly<Thresholds> = { call: 0.7, fallback: 0.4 }

const probability = z.number().min(0).max(1)

export const thresholdsSchema = z.strictObject({ call: probability.default(DEFAULT_THRESHOLDS.call), fallback: probability.optional() })
  .transform(({ call, fallback }): Thresholds => ({ call, fallback: fallback ?? Math.min(call, DEFAULT_THRESHOLDS.fallback) }))
  .refine(({ call, fallback }) => fallback <= call, 'the fallback threshold must not be above the call threshold')

export type Verdict =
  { action: 'call', capability: string, confidence: number } |
  { action: 'fallback' | 'none', candidates: Match[] }

/** What `ask` does with matches, which come best first. One with no chance at all is never called. */
export function verdictOn (matches: Match[], thresholds: Thresholds = DEFAULT_THRESHOLDS): Verdict {
  const best = matches.at(0)
  if (best === undefined || best.confidence === 0 || best.confidence < thresholds.fallback) { return { action: 'none', candidates: matches } }
  return best.confidence >= thresholds.call ? { action: 'call', ...best } : { action: 'fallback', candidates: matches }
}
