import type { Visit } from './visit.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Random } from '../../../protocols/random.ts'
import type { Agent } from '../../index.ts'

/** A reply that costs less than a web `Response`. An iterable body is written as it is read, and left when the client goes. */
export interface Reply {
  status: number
  headers: Record<string, string>
  body?: string | AsyncIterable<string | Uint8Array>
}

/** One way into the network. It sees only requests that have passed the entrance, and what it throws is mapped there. */
export interface Door {
  serves(path: string): boolean
  serve(visit: Visit): Promise<Reply | Response>
  /** What it tells a request that has no token, if anything. `base` is the gateway's URL. */
  greet?(path: string, base: string): Promise<Reply> | undefined
  /** The gateway is stopping: end what would never end by itself, and resolve once the rest has. */
  drain?(): Promise<void> | void
  /** Its time is up. */
  close?(): Promise<void> | void
}

/** What a door is built from. It acts for a client through `visit.caller`, and uses the agent only for what it keeps for all of them. */
export interface DoorParts {
  agent: Pick<Agent, 'id' | 'name' | 'tenant' | 'capabilities' | 'on' | 'sql' | 'task'>
  clock: Clock
  random: Random
  /** The gateway's own, for refusals and warnings. */
  events: Events
}

/** Reads a reply's body. A web stream's own iterator would put off `return` until the next piece came. */
export function piecesOf (body: AsyncIterable<string | Uint8Array>): { next(): Promise<{ done?: boolean, value: string | Uint8Array }>, leave(): void } {
  const reader = body instanceof ReadableStream ? body.getReader() : undefined
  const pieces = reader === undefined ? body[Symbol.asyncIterator]() : { next: async () => reader.read(), return: async () => reader.cancel() }
  return { next: async () => pieces.next(), leave: () => { pieces.return?.().catch(() => {}) } }
}
