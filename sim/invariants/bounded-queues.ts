import { rateSetting } from '../../node/providing/rate-limit.ts'
import type { Invariant } from './invariant.ts'
import type { ProvideOptions } from '../../node/interface.ts'
import type { Rate } from '../../node/providing/rate-limit.ts'
import type { Life } from '../life.ts'
import type { TraceEntry } from '../trace.ts'

/** As `ProvideOptions` documents it. */
const DEFAULT_QUEUE = 256

/** What one `provide` has let in. */
class Tally {
  hasQueued: boolean
  private readonly rate?: Rate
  private readonly running = new Set<string>()
  private readonly starts: number[] = []

  /** `inherits` says that calls which waited under an earlier `provide` may yet start, by its limits and not by these. */
  constructor (readonly options: ProvideOptions, private readonly inherits: boolean) {
    this.rate = rateSetting.safeParse(options.rate).data
    this.hasQueued = inherits
  }

  observe (entry: TraceEntry<'queued' | 'run:start' | 'run:end'>): string | undefined {
    const { rate, running, starts, options: { concurrency = Infinity, queue = DEFAULT_QUEUE } } = this
    const { capability, node, at } = entry
    if (entry.event === 'queued') {
      this.hasQueued = true
      return entry.waiting > (entry.flooded === true ? 2 * queue : queue) ? `${entry.waiting} calls wait for "${capability}" on ${node}, whose queue is ${queue}` : undefined
    }
    if (entry.event === 'run:end' || this.inherits) {
      running.delete(entry.run)
      return undefined
    }
    if (running.add(entry.run).size > concurrency) { return `${running.size} calls to "${capability}" run at once on ${node}, whose concurrency is ${concurrency}` }
    if (rate !== undefined && starts.push(at) > rate.calls && starts[starts.length - 1 - rate.calls] + rate.per > at) {
      return `a call to "${capability}" started too soon on ${node}, whose rate is ${rate.calls} in ${rate.per} ms`
    }
  }
}

export const boundedQueues: Invariant = {
  promise: 'no queue passes its bound',
  watch () {
    const tallies = new Map<Life, Map<string, Tally>>()
    return {
      observe (entry, life) {
        if (entry.event !== 'queued' && entry.event !== 'run:start' && entry.event !== 'run:end') { return undefined }
        const options = life.provided.get(entry.capability)
        if (options === undefined) { return undefined }
        const own = tallies.get(life) ?? new Map<string, Tally>()
        const last = own.get(entry.capability)
        const tally = last?.options === options ? last : new Tally(options, last?.hasQueued === true)
        tallies.set(life, own.set(entry.capability, tally))
        return tally.observe(entry)
      }
    }
  }
}
