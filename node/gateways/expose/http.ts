import { KiB } from '../../../protocols/limits.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { CODECS, decodeBody } from './codecs.ts'
import { confinedFetch, readBody } from './confined-fetch.ts'
import { refused } from './failures.ts'
import { streamOf } from './http-streams.ts'
import { UrlTemplate } from './url-template.ts'
import type { Codec, HttpUpstream } from './interface.ts'
import type { Connect, Operation } from './upstream.ts'
import type { Clock } from '../../../protocols/clock.ts'

const MAX_ERROR_BODY = 8 * KiB

function encode (codec: Codec, value: unknown): BodyInit {
  try {
    return codec.encode(value) as BodyInit
  } catch (err) {
    throw new ReachError('INVALID_INPUT', `the input cannot be sent as ${codec.contentType}: ${messageOf(err)}.`)
  }
}

/** An error for a reply that is no success, with its body if that can be read. */
export async function refusal (response: Response, clock: Clock, codec?: Codec): Promise<ReachError> {
  const { status, headers } = response
  const bytes = await readBody(response, MAX_ERROR_BODY, true).catch(() => Buffer.alloc(0))
  let body: unknown
  try {
    body = decodeBody(bytes, headers.get('content-type') ?? '', codec)
  } catch {
    body = bytes.toString()
  }
  // Secrets are masked in text, and not in bytes.
  if (body instanceof Uint8Array) { body = bytes.toString() }
  return refused(status, bytes.toString().trim(), clock, { body, headers })
}

/** Nothing is asked of an endpoint until it is called, since any request may have an effect. */
export function connectHttp ({ http, capability, method = 'POST', codec: given, headers = {}, description, examples, input, output, streams }: HttpUpstream): Connect {
  const template = new UrlTemplate(http)
  const fetch = confinedFetch(template.origin, headers)
  const chosen = typeof given === 'string' ? CODECS[given] : given
  const codec = chosen ?? CODECS.json
  const isRead = method === 'GET' || method === 'HEAD'
  const accept = `${codec.contentType}, */*;q=0.5`

  return async ({ clock }) => {
    const run: Operation['run'] = async (value, { signal, trace }) => {
      const { url, rest } = template.fill(value, isRead || method === 'DELETE')
      const body = rest === undefined ? undefined : encode(codec, rest)
      const response = await fetch(url, { method, body, signal, headers: { accept, ...trace, ...body === undefined ? {} : { 'content-type': codec.contentType } } })
      if (!response.ok) { throw await refusal(response, clock, chosen) }
      const type = response.headers.get('content-type') ?? ''
      const items = streamOf(response, type)
      if (items !== undefined) { return items }
      const bytes = await readBody(response)
      try {
        return decodeBody(bytes, type, chosen)
      } catch (err) {
        throw new ReachError('INVALID_OUTPUT', `the upstream's reply cannot be read: ${messageOf(err).replace(/\.$/, '')}.`)
      }
    }
    const operation = { name: capability, options: { description, examples, input, output, streams, idempotent: isRead }, run }
    return { isPolled: false, list: async () => [operation], close: async () => {} }
  }
}
