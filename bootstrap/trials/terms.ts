import type { ErrorCode } from '../../protocols/reach-error.ts'

/** The caller that providers and the policy see in a call made through the admin API. */
export const CONSOLE_NAME = 'reach:console'
export const TRIAL_TIMEOUT = 30_000

/** The outcome of a call that an operator made through the admin API. */
export interface Trial {
  /** The result, or each item of a stream. */
  values: unknown[]
  /** Absent on success. */
  error?: { code: ErrorCode, message: string }
  /** The last that the call was sent to. */
  provider?: { id: string, name: string }
  traceId: string
  ms: number
}
