import type { Invariant } from './invariant.ts'
import type { Life } from '../life.ts'

export const callsSettleOnce: Invariant = {
  promise: 'each call settles once, and runs at most once on a provider',
  watch () {
    const open = new Map<Life, Map<number, string>>()
    const runs = new Set<string>()
    return {
      observe (entry, life) {
        if (entry.event === 'call:start') { open.set(life, (open.get(life) ?? new Map<number, string>()).set(entry.call, entry.capability)) }
        if (entry.event === 'call:end' && open.get(life)?.delete(entry.call) !== true) { return `${entry.node}'s call to "${entry.capability}" settled twice` }
        if (entry.event !== 'run:start') { return undefined }
        const run = `${entry.node} ${entry.run}`
        if (runs.has(run)) { return `${entry.node} ran one call to "${entry.capability}" twice` }
        runs.add(run)
      },
      stopped () {
        const [life, calls] = [...open].find(([{ state }, { size }]) => state === 'stopped' && size > 0) ?? []
        return calls === undefined ? undefined : `${life?.node.label}'s call to "${[...calls.values()][0]}" never settled`
      }
    }
  }
}
