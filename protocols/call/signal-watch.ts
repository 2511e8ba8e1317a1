import type { Call } from './call.ts'

/** Cancels calls when their signals abort, with one listener on each signal however many calls share it. */
export class SignalWatch {
  private readonly watched = new Map<AbortSignal, Set<Call>>()

  add (signal: AbortSignal | undefined, call: Call): void {
    if (signal === undefined || call.settled) { return }
    const calls = this.watched.get(signal)
    if (signal.aborted) {
      call.cancel(signal.reason)
    } else if (calls === undefined) {
      this.watched.set(signal, new Set([call]))
      signal.addEventListener('abort', this.onAbort)
    } else {
      calls.add(call)
    }
  }

  remove (signal: AbortSignal | undefined, call: Call): void {
    if (signal === undefined) { return }
    const calls = this.watched.get(signal)
    if (calls?.delete(call) === true && calls.size === 0) {
      this.watched.delete(signal)
      signal.removeEventListener('abort', this.onAbort)
    }
  }

  private readonly onAbort = (event: Event): void => {
    const signal = event.target as AbortSignal
    for (const call of this.watched.get(signal) ?? []) { call.cancel(signal.reason) }
  }
}
