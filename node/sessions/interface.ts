import type { Hop } from '../../protocols/call/handoff.ts'
import type { CallOptions } from '../interface.ts'

export type { Hop }

/** Names a session wherever it is kept. It is plain data, to store or send. */
export interface SessionRef {
  readonly id: string
  /** The peer id of the agent that opened it. Undefined if that is of another tenant. */
  readonly owner: string | undefined
  /** In a tenant with rules, `toJSON` adds this, which lets its holder in. */
  readonly pass?: string
}

export interface SessionEvent {
  /** Its place in the session's list, from 0. */
  index: number
  /** Milliseconds since 1970, on the owner's clock. */
  at: number
  /** Proven, not claimed. */
  by: { id: string, name: string }
  /** `set`, `delete`, or what was given to `append`. */
  type: string
  key?: string
  value?: unknown
}

/** The context that the agents in one conversation share. Each write resolves once it is on the owner's disk. */
export interface Session extends SessionRef {
  get<Value = unknown>(key: string): Promise<Value | undefined>
  /** Every key, with its value. */
  state(): Promise<Record<string, unknown>>
  set(key: string, value: unknown): Promise<void>
  delete(key: string): Promise<void>
  /** Sets a key from its present value, and resolves to the new one. `change` runs again if another writer came first. */
  update<Value>(key: string, change: (value: Value | undefined) => Value | Promise<Value>): Promise<Value>
  /** Records what was done, and with what result. Resolves to the event's index. */
  append(type: string, value?: unknown): Promise<number>
  events(options?: { from?: number }): Promise<SessionEvent[]>
  toJSON(): SessionRef
}

export interface HandoffOptions extends Pick<CallOptions, 'to' | 'tenant' | 'where' | 'version' | 'metadata'> {
  /** What the next agent should know, copied as it is now. Up to 256 KiB. */
  context?: unknown
}

/** Stands for the next agent's answer. A handler returns it; a generator may also `yield *` it. */
export type Handoff = Promise<never> & AsyncIterable<never>

export interface HandedOff {
  /** Those who had the call before, first to last. */
  chain: Hop[]
  context: unknown
}
