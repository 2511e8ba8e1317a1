import { A2AError, RequestMalformedError } from '@a2a-js/sdk/errors'
import { asReachError } from '../core/failure.ts'

/** A2A has a word for a bad request. Every other error is its internal error, with our code in the metadata. */
export function inA2aTerms (thrown: unknown): never {
  if (thrown instanceof A2AError) { throw thrown }
  const { code, message, retryable } = asReachError(thrown)
  const options = { message: `${code}: ${message}`, metadata: { code, retryable: String(retryable) } }
  throw code === 'INVALID_INPUT' || code === 'TOO_LARGE' ? new RequestMalformedError(options) : new A2AError(options)
}
