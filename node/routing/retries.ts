import { SECOND } from '../../protocols/limits.ts'
import { TokenBucket } from '../token-bucket.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Random } from '../../protocols/random.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'

export const MAX_TRIES = 5
/** How much of a retry each call earns. */
export const RETRY_SHARE = 0.15

const FIRST_WAIT = SECOND
const BURST = 10
/** So that a caller that makes few calls gets its retries back. */
const REFILL_EVERY = 10 * SECOND

/** Whatever a handler marks them as, these would fail again, or may have had their effect. */
const NEVER_RETRIED = new Set<ErrorCode>(['INVALID_INPUT', 'TOO_LARGE', 'DENIED', 'OUTCOME_UNKNOWN', 'CANCELLED'])
const FAULTS = new Set<ErrorCode>(['HANDLER_FAILED', 'INVALID_OUTPUT', 'UNAVAILABLE'])

/** Whether a handler's error asks for another try. */
export function isRetried ({ code, retryable }: Failure): boolean {
  return retryable === true && !NEVER_RETRIED.has(code)
}

/** Whether a handler's error says that its provider is unwell, and not that the call was wrong or that the answer is no. */
export function isFault (failure: Failure): boolean {
  return failure.details?.expected !== true && (FAULTS.has(failure.code) || isRetried(failure))
}

/** Up to 1, 2, 4 and 8 s, anywhere in that range, after whatever wait the provider asked for. */
export function backoff (waits: number, { details }: Failure, random: Random): number {
  const asked = typeof details?.retryAfter === 'number' && details.retryAfter > 0 ? details.retryAfter : 0
  return asked + FIRST_WAIT * 2 ** waits * random.fraction()
}

/** Holds retries to a share of calls, so that an outage cannot multiply the load. */
export function retryBudget (): TokenBucket {
  return new TokenBucket(BURST, REFILL_EVERY)
}
