import { once } from 'node:events'
import type { Caller } from './caller.ts'

export interface Follower {
  signal: AbortSignal
  /** Returns a promise if the client is behind. */
  send(event: 'message' | 'missed', value: unknown): Promise<void> | undefined
  /** Messages will arrive from now on. */
  ready(): void
}

/** Passes a subscription's messages to a client, and word of those that it missed, until the signal aborts. */
export async function follow (caller: Caller, pattern: string, { signal, send, ready }: Follower): Promise<never> {
  const subscription = await caller.subscribe(pattern, (data, info) => send('message', { ...info, data: data ?? null }), { onMissed: missed => { void send('missed', missed) } })
  ready()
  if (!signal.aborted) { await once(signal, 'abort') }
  await subscription.unsubscribe()
  throw signal.reason
}
