import type { Clock } from '../../../protocols/clock.ts'
import type { Context, ProvideOptions } from '../../interface.ts'

/** What a handler passes on to its upstream. */
export type Carried = Pick<Context, 'signal' | 'progress' | 'metadata' | 'session' | 'caller' | 'timeLeft'> & {
  /** The trace context, as HTTP headers. */
  trace: Record<string, string>
}

/** A tool, a skill, a method or an endpoint. */
export interface Operation {
  name: string
  options: ProvideOptions
  /** Resolves to the result, or to an async iterable of items. */
  run(input: unknown, carried: Carried): Promise<unknown>
}

/** One life of an upstream: a process, a session or a channel. */
export interface Connection {
  /** What tells this server from others that use the same names. Absent where a name is itself the contract. */
  identity?: unknown
  /** Whether `list` must be repeated to learn of a change or an outage. */
  isPolled: boolean
  list(signal: AbortSignal): Promise<Operation[]>
  close(): Promise<void>
}

/** A connection's way back to what keeps it. */
export interface Keeper {
  clock: Clock
  /** Aborts when the connection is no longer wanted, or takes too long to make. */
  signal: AbortSignal
  /** Asks for the list to be read again, which also shows whether the upstream is still there. */
  check(): void
  stderr(line: string): void
}

export type Connect = (keeper: Keeper) => Promise<Connection>
