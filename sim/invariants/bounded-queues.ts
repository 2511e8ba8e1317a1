import type { Invariant } from './invariant.ts'

/** As `ProvideOptions` documents it. */
const DEFAULT_QUEUE = 256

export const boundedQueues: Invariant = {
  promise: 'no queue passes its bound',
  watch () {
    // By the options that it was provided with, since a capability that is provided anew starts from nothing.
    const running = new WeakMap<object, Set<string>>()
    return {
      observe (entry, { provided }) {
        if (entry.event !== 'queued' && entry.event !== 'run:start' && entry.event !== 'run:end') { return undefined }
        const options = provided.get(entry.capability)
        if (options?.concurrency === undefined) { return undefined }
        const { concurrency, queue = DEFAULT_QUEUE } = options
        if (entry.event === 'queued') { return entry.waiting > queue ? `${entry.waiting} calls wait for "${entry.capability}" on ${entry.node}, whose queue is ${queue}` : undefined }
        const runs = running.get(options) ?? new Set()
        running.set(options, runs)
        if (entry.event === 'run:end') { runs.delete(entry.run) } else { runs.add(entry.run) }
        if (runs.size > concurrency) { return `${runs.size} calls to "${entry.capability}" run at once on ${entry.node}, whose concurrency is ${concurrency}` }
      }
    }
  }
}
