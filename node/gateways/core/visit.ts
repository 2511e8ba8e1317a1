import { ReachError } from '../../../protocols/reach-error.ts'
import { parseJson } from '../../json.ts'
import type { Caller } from './caller.ts'
import type { Opening } from './traffic.ts'
import type { Clock, Timer } from '../../../protocols/clock.ts'

/** A request, whichever server received it. */
export interface Inbound {
  readonly method: string
  /** The path and the query, as they were sent. */
  readonly target: string
  readonly isSecure: boolean
  readonly opening: Opening
  /** The name is in lower case. */
  header(name: string): string | undefined
  headers(): Headers
  /** Gives each piece of the body to `take`, and stops reading if that throws. */
  read(take: (piece: Uint8Array) => void): Promise<void>
}

export interface VisitFacts {
  clock: Clock
  inbound: Inbound
  caller: Caller
  path: string
  search: string
  base: string
  body: Uint8Array
  /** When the caller's JWT lapses, in milliseconds since 1970. */
  expires?: number
}

/** A request that has passed the entrance: its origin, caller and size are checked, and its body is read. */
export class Visit {
  readonly method: string
  /** From the gateway's root, and still percent-encoded. */
  readonly path: string
  /** The verbs that it may use, in the trace that it brought. */
  readonly caller: Caller

  constructor (readonly facts: VisitFacts) {
    this.method = facts.inbound.method
    this.path = facts.path
    this.caller = facts.caller
  }

  /** Aborts when the client goes, or the gateway stops. */
  get signal (): AbortSignal {
    return this.facts.inbound.opening.signal
  }

  /** The same at less cost, for work that is over, and has stopped listening, before the reply is given. */
  get briefSignal (): AbortSignal {
    return this.facts.inbound.opening.briefSignal
  }

  /** The gateway's URL as this client reaches it, with no slash at its end. */
  get base (): string {
    return this.facts.base
  }

  get query (): URLSearchParams {
    return new URLSearchParams(this.facts.search)
  }

  /** The name is in lower case. */
  header (name: string): string | undefined {
    return this.facts.inbound.header(name)
  }

  /** For what stays open: it must not outlast the JWT that opened it. */
  onLapse (listener: (error: ReachError) => void): Timer | undefined {
    const { clock, expires } = this.facts
    return expires === undefined ? undefined : clock.after(expires - clock.now(), () => { listener(new ReachError('DENIED', 'the token has expired. Come back with a new one.', { retryable: true })) })
  }

  /** Undefined if the body is blank. */
  json (): unknown {
    return parseJson(this.facts.body, 'the request\'s body')
  }

  /** For a library that takes a web `Request`. It has no `Authorization` header, and no body: give the library `json()`. */
  request (): Request {
    const { method, signal, facts: { inbound, base, path, search } } = this
    const headers = inbound.headers()
    headers.delete('authorization')
    return new Request(base + path + search, { method, headers, signal })
  }
}
