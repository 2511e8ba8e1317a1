import { z } from 'zod'
import { codeOf, messageOf, ReachError } from '../../protocols/reach-error.ts'
import type { Embedder } from './embedder.ts'

const optionsSchema = z.strictObject({
  /** What comes before `/embeddings`, such as `http://127.0.0.1:11434/v1`. There is no default. */
  baseUrl: z.url({ protocol: /^https?$/, abort: true }).refine(url => new URL(url).username + new URL(url).password === '', 'give credentials as apiKey or headers'),
  model: z.string().min(1),
  /** Sent as a bearer token. */
  apiKey: z.string().trim().regex(/^[!-~]*$/, 'must be printable ASCII with no spaces').optional(),
  headers: z.record(z.string(), z.string().regex(/^[ -~]*$/, 'must be printable ASCII')).optional(),
  /** For models that can shorten their vectors. */
  dimensions: z.int().positive().optional()
})

export type OpenAiEmbedderOptions = z.input<typeof optionsSchema>

const replySchema = z.object({ data: z.array(z.object({ index: z.int().optional(), embedding: z.array(z.number()) })) })

/** Embeds with any endpoint that speaks OpenAI's embeddings API. Intents and the catalog's texts are sent to it. */
export function openAiEmbedder (options: OpenAiEmbedderOptions): Embedder {
  const parsed = optionsSchema.safeParse(options)
  if (!parsed.success) { throw new ReachError('INVALID_CONFIG', `openAiEmbedder: ${z.prettifyError(parsed.error)}`) }
  const { baseUrl, model, apiKey = '', dimensions } = parsed.data
  const url = new URL(baseUrl)
  url.pathname = url.pathname.replace(/(\/embeddings)?\/*$/, '/embeddings')
  // The query may hold a key, and an error's body may repeat one, so neither goes into a message.
  const endpoint = url.origin + url.pathname
  const headers = { 'content-type': 'application/json', ...(apiKey === '' ? {} : { authorization: `Bearer ${apiKey}` }), ...parsed.data.headers }

  return {
    async embed (texts, { signal }) {
      const body = JSON.stringify({ model, input: texts, dimensions })
      const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch((error: Error) => {
        signal.throwIfAborted()
        throw new ReachError('UNREACHABLE', `cannot reach ${endpoint}: ${messageOf(codeOf(error.cause) ?? error.cause ?? error)}`, { cause: error })
      })
      if (!response.ok) {
        await response.body?.cancel()
        throw new ReachError('UNAVAILABLE', `${endpoint} answered ${response.status} for model "${model}". Check baseUrl, model and apiKey`, { details: { status: response.status } })
      }
      const reply = replySchema.safeParse(await response.json().catch(() => undefined))
      if (!reply.success) { throw new ReachError('INVALID_OUTPUT', `${endpoint} did not answer with embeddings. Check baseUrl`) }
      return reply.data.data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding)
    }
  }
}
