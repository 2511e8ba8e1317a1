import { inspect } from 'node:util'

/** Every code, and whether trying again later can help. */
const RETRYABLE = {
  NO_PROVIDER: true,
  LOW_CONFIDENCE: false,
  UNREACHABLE: true,
  DENIED: false,
  INVALID_INPUT: false,
  INVALID_OUTPUT: false,
  VERSION_MISMATCH: false,
  OVERLOADED: true,
  RATE_LIMITED: true,
  UNAVAILABLE: true,
  TIMEOUT: false,
  CANCELLED: false,
  HANDLER_FAILED: false,
  OUTCOME_UNKNOWN: false,
  TOO_LARGE: false,
  INVALID_CONFIG: false,
  STOPPED: false
}

export type ErrorCode = keyof typeof RETRYABLE

export const ERROR_CODES = Object.keys(RETRYABLE) as ErrorCode[]

export interface ReachErrorOptions {
  /** Defaults to what is usual for the code. */
  retryable?: boolean
  details?: Record<string, unknown>
  cause?: unknown
}

/** The one error class. Its message says what happened, to whom, and what to do. */
export class ReachError extends Error {
  override readonly name = 'ReachError'
  readonly code: ErrorCode
  readonly retryable: boolean
  readonly details: Record<string, unknown>

  constructor (code: ErrorCode, message: string, options: ReachErrorOptions = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause })
    this.code = code
    this.retryable = options.retryable ?? RETRYABLE[code]
    this.details = { ...options.details }
  }

  toJSON (): Pick<ReachError, 'code' | 'message' | 'retryable' | 'details'> {
    return { code: this.code, message: this.message, retryable: this.retryable, details: this.details }
  }
}

export function isErrorCode (code: unknown): code is ErrorCode {
  return typeof code === 'string' && Object.hasOwn(RETRYABLE, code)
}

/** The message of anything that was thrown. */
export function messageOf (thrown: unknown): string {
  const message = (thrown as { message?: unknown } | null | undefined)?.message
  if (typeof message === 'string') { return message }
  return typeof thrown === 'string' ? thrown : inspect(thrown, { depth: 1 })
}

/** The `code` of anything that was thrown, such as `ECONNREFUSED`. */
export function codeOf (thrown: unknown): unknown {
  return (thrown as { code?: unknown } | null | undefined)?.code
}

export function toError (thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown))
}
