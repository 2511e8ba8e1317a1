import { randomUUID } from 'node:crypto'
import type { PeerStore } from '@libp2p/interface'

/** The library's store, which uses a peer here only to name its lock. */
type Locks = Record<'getReadLock' | 'getWriteLock', (peer: { toString(): string }, options?: unknown) => Promise<() => void>>

/**
 * libp2p names a peer's lock by its id alone, so all the nodes of a process share it, and a timer of the last reader lets go of it.
 * A simulated node that crashed or paused just then would hold up every other. This gives a peer store names of its own.
 */
export function keepOwnLocks (peerStore: PeerStore): void {
  const { store } = peerStore as PeerStore & { store: Locks }
  const owner = randomUUID()
  for (const method of ['getReadLock', 'getWriteLock'] as const) {
    const lock = store[method].bind(store)
    store[method] = async (peer, options) => lock(`${owner}/${peer.toString()}`, options)
  }
}
