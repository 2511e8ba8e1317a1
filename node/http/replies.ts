import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { toJson } from '../json.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'

const STATUS: Record<ErrorCode, number> = {
  INVALID_INPUT: 400,
  INVALID_CONFIG: 400,
  DENIED: 403,
  NO_PROVIDER: 404,
  VERSION_MISMATCH: 409,
  TOO_LARGE: 413,
  LOW_CONFIDENCE: 422,
  RATE_LIMITED: 429,
  CANCELLED: 499,
  HANDLER_FAILED: 500,
  INVALID_OUTPUT: 502,
  OUTCOME_UNKNOWN: 502,
  UNREACHABLE: 502,
  OVERLOADED: 503,
  UNAVAILABLE: 503,
  STOPPED: 503,
  TIMEOUT: 504
}

export function statusOf (code: ErrorCode): number {
  return STATUS[code]
}

export function jsonReply (value: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(toJson(value), { status, headers: { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers } })
}

/** Every failure over HTTP is `{ error: { code, message, retryable, details } }`. */
export function errorReply (thrown: unknown, status?: number, headers?: Record<string, string>): Response {
  const error = thrown instanceof ReachError ? thrown : new ReachError('UNAVAILABLE', messageOf(thrown))
  return jsonReply({ error }, status ?? STATUS[error.code], headers)
}
