import type { Invariant } from './invariant.ts'
import type { Life } from '../life.ts'

const TURNED_AWAY = new Set<string | undefined>(['OVERLOADED', 'RATE_LIMITED'])

export const countedDrops: Invariant = {
  promise: 'nothing is dropped uncounted',
  watch () {
    const moved = new Map<Life, Set<number>>()
    let uncounted = 0
    return {
      observe (entry, life) {
        // A handler may turn a call away itself.
        if (entry.event === 'refusal' || (entry.event === 'run:end' && TURNED_AWAY.has(entry.error))) { uncounted-- }
        if (entry.event !== 'call:moved' && entry.event !== 'call:end') { return undefined }
        // A call that ends with the refusal that moved it was turned away once.
        const wasMoved = entry.event === 'call:end' && moved.get(life)?.delete(entry.call) === true
        if (wasMoved || !TURNED_AWAY.has(entry.error)) { return undefined }
        if (entry.event === 'call:moved') { moved.set(life, (moved.get(life) ?? new Set<number>()).add(entry.call)) }
        if (++uncounted > 0) { return `${entry.node}'s call to "${entry.capability}" was turned away as ${entry.error}, and no bound counted it` }
      }
    }
  }
}
