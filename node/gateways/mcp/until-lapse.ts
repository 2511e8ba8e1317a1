import { piecesOf } from '../core/door.ts'
import type { Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'

/** Ends an endless stream when its caller's JWT lapses. A client that opens it again must show a new one. */
export function untilLapse (response: Response, visit: Visit): Reply | Response {
  if (response.body === null || visit.facts.expires === undefined) { return response }
  const pieces = piecesOf(response.body as AsyncIterable<Uint8Array>)
  const lapse = visit.onLapse(pieces.leave)
  const watched: AsyncIterator<string | Uint8Array> = {
    async next () {
      const step = await pieces.next()
      if (step.done === true) { lapse?.cancel() }
      return step as IteratorResult<string | Uint8Array>
    },
    async return () {
      lapse?.cancel()
      pieces.leave()
      return { done: true, value: undefined }
    }
  }
  return { status: response.status, headers: Object.fromEntries(response.headers), body: { [Symbol.asyncIterator]: () => watched } }
}
