import { piecesOf } from './door.ts'
import type { Entrance } from './entrance.ts'
import type { Opening, Traffic } from './traffic.ts'
import type { Inbound } from './visit.ts'

function inboundOf (request: Request, opening: Opening): Inbound {
  const { host, pathname, search, protocol } = new URL(request.url)
  return {
    method: request.method,
    target: pathname + search,
    isSecure: protocol === 'https:',
    opening,
    header: name => request.headers.get(name) ?? (name === 'host' ? host : undefined),
    headers: () => new Headers(request.headers),
    async read (take) {
      for await (const piece of (request.body as ReadableStream<Uint8Array> & AsyncIterable<Uint8Array> | null)?.values({ preventCancel: true }) ?? []) { take(piece) }
    }
  }
}

/** `ended` is told whether all was read. */
function streamOf (body: AsyncIterable<string | Uint8Array>, signal: AbortSignal, ended: (isWhole: boolean) => void): ReadableStream<Uint8Array> {
  const pieces = piecesOf(body)
  const leave = (): void => {
    ended(false)
    pieces.leave()
  }
  return new ReadableStream({
    async pull (controller) {
      const step = await pieces.next().catch(err => {
        leave()
        throw err
      })
      if (step.done !== true) { return controller.enqueue(typeof step.value === 'string' ? Buffer.from(step.value) : step.value) }
      ended(!signal.aborted)
      controller.close()
    },
    cancel: leave
  })
}

/** The gateway as a handler of web requests. */
export function fetchHandler (entrance: Entrance, traffic: Traffic): (request: Request) => Promise<Response> {
  return async request => {
    const open = traffic.open()
    const onAbort = (): void => { ended(false) }
    const ended = (isWhole: boolean): void => {
      request.signal.removeEventListener('abort', onAbort)
      traffic.close(open, isWhole)
    }
    if (request.signal.aborted) { onAbort() } else { request.signal.addEventListener('abort', onAbort) }
    const { status, headers, body } = await entrance.answer(inboundOf(request, open))
    if (typeof body !== 'object') { ended(true) }
    return new Response(typeof body === 'object' ? streamOf(body, open.signal, ended) : body, { status, headers })
  }
}
