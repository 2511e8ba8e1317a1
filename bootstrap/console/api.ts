import { plain } from '../../protocols/plain.ts'
import { session } from './session.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'

const PATIENCE = 20_000

export type Query = Record<string, string | undefined>

/** `status` is 0 if the hub could not be reached. */
export class ApiError extends Error {
  constructor (readonly status: number, readonly code: ErrorCode, message: string) {
    super(message)
  }
}

interface Asking {
  /** JSON text. */
  body?: string
  signal?: AbortSignal
  patience?: number
  /** Leaves the answer's text as it came, for a value that must be shown exactly. */
  isRaw?: boolean
  /** Default: the session's. */
  token?: string
}

export function withQuery (path: string, query: Query): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => value === undefined || value === '' ? [] : [[name, value]])).toString()
  return search === '' ? path : `${path}?${search}`
}

/** Others' text is spelled out as it comes in, so that no page can be reordered by a control character. */
function parse (text: string): unknown {
  return JSON.parse(text, (_, value: unknown) => typeof value === 'string' ? plain(value.replaceAll('\r\n', '\n'), '\n\t') : value)
}

/** A request to the admin API. The path is relative, so that a proxy may put the hub under a prefix. */
export async function request<Reply> (method: string, path: string, { body, signal, patience = PATIENCE, isRaw = false, token = session.read() }: Asking = {}): Promise<Reply> {
  let response: Response, reply: unknown
  try {
    const signals = [AbortSignal.timeout(patience), ...signal === undefined ? [] : [signal]]
    response = await fetch(`api/v1/${path}`, { method, body, headers: { authorization: `Bearer ${token}` }, redirect: 'error', signal: AbortSignal.any(signals) })
    reply = isRaw && response.ok ? await response.json() : parse(await response.text())
  } catch (err) {
    if ((err as Error).name === 'TimeoutError') { throw new ApiError(504, 'TIMEOUT', `The hub did not answer within ${patience / 1000} s.`) }
    throw new ApiError(0, 'UNREACHABLE', 'The hub does not answer. Is `reach hub` still running?')
  }
  if (response.ok) { return reply as Reply }
  if (response.status === 401 && token === session.read()) { session.end() }
  const { code = 'UNAVAILABLE', message = `The answer had the status ${response.status}.` } = (reply as { error?: Partial<ApiError> } | null)?.error ?? {}
  throw new ApiError(response.status, code, message)
}

export async function post<Reply> (path: string, body: object = {}): Promise<Reply> {
  return request('POST', path, { body: JSON.stringify(body) })
}
