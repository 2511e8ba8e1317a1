import { waitUpTo } from '../../../protocols/clock.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Reply } from '../core/door.ts'

/** In milliseconds. */
const WAIT = 20

/** A response that ends at once goes out in one write. As a stream it would take three, and wake its client for each. */
export async function gather (response: Response, clock: Clock): Promise<Reply | Response> {
  if (response.body === null) { return response }
  const head = { status: response.status, headers: Object.fromEntries(response.headers) }
  const reader = response.body.getReader()
  const pieces: Uint8Array[] = []
  const state = { isLate: false, isWhole: false }
  const reading = (async () => {
    while (!state.isLate && !state.isWhole) {
      const { done, value } = await reader.read()
      if (done) { state.isWhole = true } else { pieces.push(value) }
    }
  })()
  await waitUpTo(clock, WAIT, reading)
  if (state.isWhole) { return { ...head, body: Buffer.concat(pieces).toString() } }
  state.isLate = true
  const rest: AsyncIterator<Uint8Array> = {
    async next () {
      if (pieces.length === 0) { await reading }
      const value = pieces.shift()
      return value === undefined ? reader.read() as Promise<IteratorResult<Uint8Array>> : { value }
    },
    return: async () => ({ done: true, value: await reader.cancel() })
  }
  return { ...head, body: { [Symbol.asyncIterator]: () => rest } }
}
