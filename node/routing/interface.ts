import type { ReachError } from '../../protocols/reach-error.ts'
import type { Mapping } from '../expressions/mapping.ts'

export type { CachedCapability, Explanation, Measures } from '../../protocols/routing.ts'
export type { Mapping }

export interface ProviderRef {
  id: string
  name: string
}

export type FanoutOutcome<Value = unknown> =
  | { provider: ProviderRef, ok: true, value: Value, error?: undefined }
  | { provider: ProviderRef, ok: false, value?: undefined, error: ReachError }

/** When callers stop calling a provider that fails. Each caller keeps its own count. */
export interface BreakerOptions {
  /** The share of at least 10 calls that must fail within `window`. Default: 0.4. */
  failureRate?: number
  /** In milliseconds. Default: 30 seconds. */
  window?: number
  /** Or this many failures in a row. Default: 5. */
  consecutive?: number
  /** Milliseconds until the first probe. It doubles while probes fail, up to six times this. Default: 5 seconds. */
  cooldown?: number
}

/** A method's type, so that the function may declare what its parameters are. */
type Conversion = { convert(value: unknown, input: unknown): unknown }['convert']

/** Translates calls to some providers of a capability, at the caller. */
export interface Adapter {
  capability: string
  /** Which providers it is for, as in a call's options. Default: all. */
  to?: string
  where?: string | Record<string, unknown>
  version?: string
  /** The name of the one agent that uses it. Default: any. */
  caller?: string
  /** CEL over `input`, or a synchronous function of it. */
  input?: Mapping | Conversion
  /** CEL over `output` and the caller's `input`, or a synchronous function of the two. For a stream, it maps each item. */
  output?: Mapping | Conversion
}
