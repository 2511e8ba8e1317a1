import { z } from 'zod'
import { ReachError, codeOf, isErrorCode, messageOf } from './reach-error.ts'
import { OUTPUT, encode } from './value/codec.ts'
import type { ErrorCode, ReachErrorOptions } from './reach-error.ts'

/** An error before it is thrown at anyone. It has no stack, so a flood of refusals stays cheap. */
export interface Failure extends ReachErrorOptions {
  code: ErrorCode
  message: string
}

const MAX_MESSAGE = 8192

const wireCause = z.object({ name: z.string(), message: z.string(), code: z.union([z.string(), z.number()]).optional() })

const wireFailure = z.object({
  code: z.string(),
  message: z.string(),
  retryable: z.boolean().optional(),
  details: z.record(z.string(), z.unknown()).optional(),
  cause: wireCause.optional()
})

/** Stack traces stay with the peer that they describe. */
export function failureToWire ({ code, message, retryable, details, cause }: Failure): z.input<typeof wireFailure> {
  const wire = { code, message: message.slice(0, MAX_MESSAGE), retryable, details }
  if (cause === undefined) { return wire }
  const causeCode = codeOf(cause)
  return {
    ...wire,
    cause: {
      name: cause instanceof Error ? String(cause.name) : 'Error',
      message: messageOf(cause).slice(0, MAX_MESSAGE),
      code: typeof causeCode === 'string' || typeof causeCode === 'number' ? causeCode : undefined
    }
  }
}

/** A code from a newer peer becomes `fallback`, and is kept in the details. */
export function failureFromWire (value: unknown, fallback: ErrorCode): Failure {
  const { code, message, retryable, details, cause } = wireFailure.parse(value)
  return {
    code: isErrorCode(code) ? code : fallback,
    message,
    retryable,
    details: isErrorCode(code) ? details : { ...details, code },
    cause: cause === undefined ? undefined : Object.assign(new Error(cause.message), cause, { stack: `${cause.name}: ${cause.message}` })
  }
}

export function toReachError (failure: Failure): ReachError {
  return new ReachError(failure.code, failure.message, failure)
}

/** Anything that was thrown, as a failure. What has no code of ours gets `code`. */
export function toFailure (thrown: unknown, code: ErrorCode): Failure {
  return thrown instanceof ReachError ? thrown : { code, message: messageOf(thrown), cause: thrown }
}

export function encodeFailure (failure: Failure): Uint8Array {
  const wire = failureToWire(failure)
  try {
    return encode(wire, OUTPUT)
  } catch {
    // The details are the handler's own, and may hold anything.
    return encode({ ...wire, details: undefined }, OUTPUT)
  }
}
