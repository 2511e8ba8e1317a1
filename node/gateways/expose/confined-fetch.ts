import { MAX_VALUE_BYTES, MiB } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { broken } from './failures.ts'

const MAX_REDIRECTS = 5
const REDIRECTS = new Set([301, 302, 303, 307, 308])

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>

export function tooLarge (): ReachError {
  return new ReachError('TOO_LARGE', `the upstream sent more than ${MAX_VALUE_BYTES / MiB} MiB in one piece.`)
}

/** The request that a redirect asks for, unless that would lose its body. */
function redirected (status: number, init: RequestInit): RequestInit | undefined {
  if (status >= 307 || ['GET', 'HEAD'].includes(init.method ?? 'GET')) { return init }
  return status === 303 ? { ...init, method: 'GET', body: undefined } : undefined
}

/** A `fetch` that adds the upstream's headers and reaches its origin alone, whatever a redirect or a card says. Its errors are `ReachError`s. */
export function confinedFetch (origin: string, fixed: Record<string, string>): Fetch {
  return async (first, given = {}) => {
    const headers = new Headers(given.headers)
    for (const [name, value] of Object.entries(fixed)) { headers.set(name, value) }
    let url = new URL(first instanceof Request ? first.url : first)
    let init: RequestInit = { ...given, headers, redirect: 'manual' }
    let mayHaveRun = false
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      if (url.origin !== origin || url.username + url.password !== '') {
        throw new ReachError('HANDLER_FAILED', 'the upstream sent a redirect to another host, which is never followed. If that host is meant, expose its URL.')
      }
      let response: Response
      try {
        response = await fetch(url, init)
      } catch (err) {
        throw given.signal?.aborted === true ? err : broken(err, mayHaveRun)
      }
      const location = REDIRECTS.has(response.status) ? response.headers.get('location') : null
      if (location === null) { return response }
      await response.body?.cancel()
      const next = redirected(response.status, init)
      if (next === undefined) { throw new ReachError('HANDLER_FAILED', `the upstream answered ${init.method} with the redirect ${response.status}, which would drop the body. Expose the URL that it moved to.`) }
      mayHaveRun ||= response.status === 303
      url = new URL(location, url)
      init = next
    }
    throw new ReachError('HANDLER_FAILED', `the upstream redirected more than ${MAX_REDIRECTS} times.`)
  }
}

/** A body's pieces. A broken connection throws, and leaving the loop closes it. */
export async function * piecesOf ({ body }: Response): AsyncGenerator<Uint8Array> {
  try {
    if (body !== null) { yield * body as unknown as AsyncIterable<Uint8Array> }
  } catch (err) {
    throw broken(err, true)
  }
}

/** Past `limit` it throws, or with `isEnough` gives what it has. */
export async function readBody (response: Response, limit = MAX_VALUE_BYTES, isEnough = false): Promise<Buffer> {
  const pieces: Uint8Array[] = []
  let length = 0
  for await (const piece of piecesOf(response)) {
    pieces.push(piece)
    length += piece.length
    if (length <= limit) { continue }
    if (isEnough) { break }
    throw tooLarge()
  }
  return Buffer.concat(pieces, Math.min(length, limit))
}
