import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { jsonObject } from '../../protocols/card.ts'
import { quote } from '../../protocols/field-path.ts'
import { KiB } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { decode, encode } from '../../protocols/value/codec.ts'
import { compileExpression } from '../expressions/expression.ts'
import { lazy } from '../lazy.ts'
import { MEASURES_LIFE, NEUTRAL_RATING } from './candidate.ts'
import type { Candidate } from './candidate.ts'
import type { Offer } from '../discovery/cache.ts'
import type { Expression } from '../expressions/expression.ts'
import type { Range } from 'semver'

const WHERE = { name: 'where', invalid: 'INVALID_CONFIG', maxBytes: 64 * KiB } as const
/** For each provider, of which there may be thousands. */
const WHERE_STEPS = 10_000
const IS_FALSE = 'where: the expression is false'
const METRICS = ['metrics', 'load', 'latency', 'successRate', 'rating']

type Metrics = Record<'load' | 'latency' | 'successRate' | 'rating', number>

export const criteriaShape = {
  to: z.string().optional(),
  where: z.union([z.string(), jsonObject], 'must be an object of attributes, or a CEL expression').optional(),
  version: z.string().max(256).optional()
}

/** What a caller asks of a provider, beyond the capability. */
export type Criteria = z.output<z.ZodObject<typeof criteriaShape>>

/** Equal criteria have equal keys. */
export function keyOf ({ to, where, version }: Criteria): string {
  if (to === undefined && where === undefined && version === undefined) { return '' }
  return `${to?.length}:${to}${version?.length}:${version}${typeof where === 'object' ? `=${encode(where, WHERE).toString('latin1')}` : `${where?.length}:${where}`}`
}

function factsOf ({ offer: { id, name, capability: { attributes = {}, version = '' } } }: Candidate, metrics?: Metrics): Record<string, unknown> {
  return { id, name, version, attributes, metrics, ...metrics, ...attributes }
}

/** A measure that is missing or old reads as the best, or a provider that was filtered out would never be measured again. */
function metricsOf (candidate: Candidate, now: number): Metrics {
  const isFresh = now - candidate.usedAt < MEASURES_LIFE
  return {
    load: candidate.load(now),
    latency: isFresh && candidate.latency !== Infinity ? candidate.latency : 0,
    successRate: isFresh ? candidate.successRate : 1,
    rating: candidate.rating?.score ?? NEUTRAL_RATING
  }
}

function areSame (a: Metrics, b: Metrics): boolean {
  return a.load === b.load && a.latency === b.latency && a.successRate === b.successRate && a.rating === b.rating
}

function compileWhere (source: string): Expression {
  try {
    return compileExpression(source, { condition: true, steps: WHERE_STEPS })
  } catch (err) {
    throw new ReachError('INVALID_CONFIG', `where: ${messageOf(err)}`, { details: (err as ReachError).details })
  }
}

function compileRange (version: string): Range {
  const { Range } = lazy('semver')
  try {
    return new Range(version)
  } catch {
    throw new ReachError('INVALID_CONFIG', `version: ${quote(version)} is not a semver range, such as ^2.1.0.`)
  }
}

/** Criteria, compiled. Each test gives the reason that a provider fails it, or undefined. */
export class Selection {
  readonly to?: string
  readonly version?: string
  /** Whether `where` reads metrics, which change from call to call while a card does not. */
  readonly isLive: boolean
  private readonly equal?: Array<[string, unknown]>
  private readonly expression?: Expression
  private readonly range?: Range
  /** Most providers have not changed since the last call, and CEL is slow beside the rest of a choice. */
  private readonly verdicts = new WeakMap<Offer, { metrics: Metrics, fault?: string }>()

  /** Throws `INVALID_CONFIG` for a bad expression or range. */
  constructor ({ to, where, version }: Criteria) {
    this.to = to
    this.version = version
    this.range = version === undefined ? undefined : compileRange(version)
    this.expression = typeof where === 'string' ? compileWhere(where) : undefined
    // A copy, since this outlives the call that gave it.
    this.equal = typeof where === 'object' ? Object.entries(decode(encode(where, WHERE)) as object) : undefined
    this.isLive = METRICS.some(name => this.expression?.names.has(name) === true || this.equal?.some(([key]) => key === name))
  }

  get hasWhere (): boolean {
    return this.expression !== undefined || this.equal !== undefined
  }

  /** Whether it passes all that its card decides. */
  fits (candidate: Candidate): boolean {
    return this.isNamed(candidate) && (this.isLive ? !this.isRuledOut(candidate) : this.whereFault(candidate, 0) === undefined) && this.versionFault(candidate) === undefined
  }

  fault (candidate: Candidate, now: number): string | undefined {
    return this.isNamed(candidate) ? this.whereFault(candidate, now) ?? this.versionFault(candidate) : `it is not named ${quote(this.to ?? '')}`
  }

  isNamed ({ offer }: Candidate): boolean {
    return this.to === undefined || this.to === offer.name || this.to === offer.id
  }

  whereFault (candidate: Candidate, now: number): string | undefined {
    if (!this.hasWhere) { return undefined }
    const [metrics, known] = [metricsOf(candidate, now), this.verdicts.get(candidate.offer)]
    if (known !== undefined && (!this.isLive || areSame(known.metrics, metrics))) { return known.fault }
    const fault = this.test(factsOf(candidate, metrics))
    this.verdicts.set(candidate.offer, { metrics, fault })
    return fault
  }

  versionFault ({ offer: { capability: { version } } }: Candidate): string | undefined {
    if (this.range === undefined) { return undefined }
    if (version === undefined) { return 'it declares no version' }
    // People also write "2" and "v2.1".
    const full = /^v?\d+(\.\d+)?$/.test(version) ? `${version}.0.0`.split('.', 3).join('.') : version
    return this.range.test(full) ? undefined : `its version ${quote(version)} is outside ${quote(this.version ?? '')}`
  }

  /** In CEL `false && unknown` is false, so what is false with no metrics is false with any. */
  private isRuledOut (candidate: Candidate): boolean {
    return this.test(factsOf(candidate)) === IS_FALSE
  }

  private test (facts: Record<string, unknown>): string | undefined {
    const differing = this.equal?.find(([name, value]) => !isDeepStrictEqual(facts[name], value))
    if (differing !== undefined) { return `where: its ${quote(differing[0])} ${Object.hasOwn(facts, differing[0]) ? 'differs' : 'is not set'}` }
    try {
      return this.expression?.evaluate(facts) === false ? IS_FALSE : undefined
    } catch (err) {
      return `where: ${messageOf(err).replace(/\.$/, '')}`
    }
  }
}
