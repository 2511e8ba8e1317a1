import { once } from 'node:events'
import { request as plain } from 'node:http'
import { request as secure } from 'node:https'
import { ReachError } from '../../protocols/reach-error.ts'
import type { IncomingMessage } from 'node:http'
import type { RequestOptions } from 'node:https'

export interface HttpRequest extends RequestOptions {
  body?: string
  /** The most bytes that the reply may take. */
  limit?: number
}

/** One request, with no redirect followed. Unlike `fetch`, it takes a CA and a client certificate. */
export async function requestHttp (url: string, { body, limit = Infinity, ...options }: HttpRequest): Promise<{ status: number, text: string }> {
  const request = (new URL(url).protocol === 'https:' ? secure : plain)(url, { ...options, agent: false })
  // Once the reply has begun, a failure shows on the reply too.
  request.on('error', () => {}).end(body)
  const [response] = await once(request, 'response') as [IncomingMessage]
  const pieces: Buffer[] = []
  let length = 0
  for await (const piece of response as AsyncIterable<Buffer>) {
    length += piece.length
    if (length > limit) { throw new ReachError('TOO_LARGE', `its reply is over ${limit.toLocaleString('en')} bytes`) }
    pieces.push(piece)
  }
  return { status: response.statusCode ?? 0, text: Buffer.concat(pieces).toString() }
}
