import { sharedController } from './shared-controller.ts'

export interface Timer {
  cancel(): void
}

/** Time as one agent or hub sees it. The simulator gives each its own, to skew and pause it. */
export interface Clock {
  /** Milliseconds since 1970. It may jump, so it dates credentials and never times a wait. */
  now(): number
  /** Milliseconds from an arbitrary start. It never goes back. */
  monotonic(): number
  after(ms: number, callback: () => void): Timer
}

/** Resolves after `ms`, or rejects with the signal's reason. */
export async function sleep (clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted()
  return new Promise((resolve, reject) => {
    const onAbort = (): void => {
      timer.cancel()
      reject(signal.reason)
    }
    const timer = clock.after(ms, () => {
      signal.removeEventListener('abort', onAbort)
      resolve()
    })
    signal.addEventListener('abort', onAbort, { once: true })
  })
}

/** Runs `work` with a signal that aborts after `ms`, or when `parent` does. No timer outlives it. */
export async function within<T> (clock: Clock, ms: number, parent: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  parent?.throwIfAborted()
  const controller = sharedController()
  const onAbort = (): void => { controller.abort(parent?.reason) }
  const timer = clock.after(ms, () => { controller.abort(new DOMException(`no answer within ${ms} ms`, 'TimeoutError')) })
  parent?.addEventListener('abort', onAbort, { once: true })
  try {
    return await work(controller.signal)
  } catch (err) {
    // Libraries replace the reason with an error of their own.
    throw controller.signal.aborted ? controller.signal.reason : err
  } finally {
    timer.cancel()
    parent?.removeEventListener('abort', onAbort)
  }
}

/** Waits for `work` to settle, but no longer than `ms`. The work itself goes on. */
export async function waitUpTo (clock: Clock, ms: number, work: Promise<unknown>): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>()
  const timer = clock.after(ms, resolve)
  await Promise.race([promise, work.catch(() => {})])
  timer.cancel()
}

/** Calls back every `ms` until cancelled. A late beat is not made up for. */
export function every (clock: Clock, ms: number, callback: () => void): Timer {
  const beat = (): void => {
    timer = clock.after(ms, beat)
    callback()
  }
  let timer = clock.after(ms, beat)
  return { cancel: () => { timer.cancel() } }
}

/** A wait that starts at `first`, and doubles with each failure up to `longest`. */
export function backOff (failures: number, first: number, longest: number): number {
  return Math.min(longest, first * 2 ** failures)
}
