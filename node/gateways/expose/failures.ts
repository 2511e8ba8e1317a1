/** An upstream's failures, in the network's codes. A call moves to another provider only if it surely did not run. */
import { SECOND } from '../../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { ErrorCode } from '../../../protocols/reach-error.ts'

const SHOWN = 300
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID|CERT_|UNABLE_TO_)|SELF_SIGNED/

const BY_STATUS: Record<number, ErrorCode> = {
  400: 'INVALID_INPUT',
  401: 'DENIED',
  403: 'DENIED',
  413: 'TOO_LARGE',
  422: 'INVALID_INPUT',
  429: 'RATE_LIMITED',
  502: 'OUTCOME_UNKNOWN',
  503: 'UNAVAILABLE',
  504: 'OUTCOME_UNKNOWN'
}

export function notSent (why: string): ReachError {
  return new ReachError('UNAVAILABLE', `the upstream cannot be reached: ${why}.`)
}

export function cut (why: string, details?: Record<string, unknown>): ReachError {
  return new ReachError('OUTCOME_UNKNOWN', `the upstream's answer was cut short: ${why}.`, { details })
}

/** `fetch` wraps the socket's error. Its code is told where it has one, since its message names the upstream's address. */
export function broken (err: unknown, mayHaveRun: boolean): ReachError {
  if (err instanceof ReachError) { return err }
  const cause = (err as Error | undefined)?.cause ?? err
  const code = codeOf(cause)
  const why = typeof code === 'string' ? code : messageOf(cause)
  const isUnsent = NEVER_CONNECTED.test(why) || (cause as NodeJS.ErrnoException | undefined)?.syscall === 'connect'
  return isUnsent && !mayHaveRun ? notSent(why) : cut(why)
}

function retryAfter (header: string | null | undefined, clock: Clock): number | undefined {
  if (header == null) { return undefined }
  const wait = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - clock.now()
  return Number.isNaN(wait) ? undefined : Math.max(0, wait)
}

/** A proxy also says 503 when the server dies in mid-request, so only one that invites a retry gets one. */
export function refused (status: number, text: string, clock: Clock, reply: { body?: unknown, headers?: Headers } = {}): ReachError {
  const code = BY_STATUS[status] ?? 'HANDLER_FAILED'
  // It is never cut to fit, since a secret is masked only where it is whole.
  const isShown = text !== '' && text.length <= SHOWN && !text.includes('\ufffd')
  const wait = retryAfter(reply.headers?.get('retry-after'), clock)
  return new ReachError(code, `the upstream answered ${status}${isShown ? `: ${text}` : '.'}`, {
    retryable: status === 429 || (status === 503 && wait !== undefined),
    details: {
      status,
      ...reply.body === undefined ? {} : { body: reply.body },
      ...wait === undefined ? {} : { retryAfter: wait },
      ...code === 'HANDLER_FAILED' && status >= 400 && status < 500 ? { expected: true } : {}
    }
  })
}
