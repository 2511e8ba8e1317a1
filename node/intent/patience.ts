import { addAbortListener } from 'node:events'
import { within } from '../../protocols/clock.ts'
import type { Clock } from '../../protocols/clock.ts'

/** As `within`, for a user's code: it rejects on time even if `work` ignores its signal. */
export async function answerWithin<T> (clock: Clock, ms: number, parents: AbortSignal[], work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  for (const parent of parents) { parent.throwIfAborted() }
  // On Node 20, AbortSignal.any leaves a trace of every child on a long-lived parent.
  const joined = new AbortController()
  const links = parents.map(parent => addAbortListener(parent, () => { joined.abort(parent.reason) }))
  try {
    return await within(clock, ms, joined.signal, async signal => new Promise<T>((resolve, reject) => {
      addAbortListener(signal, () => { reject(signal.reason) })
      work(signal).then(resolve, reject)
    }))
  } finally {
    for (const link of links) { link[Symbol.dispose]() }
  }
}
