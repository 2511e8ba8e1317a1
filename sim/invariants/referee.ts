import { boundedQueues } from './bounded-queues.ts'
import { callsSettleOnce } from './calls-settle-once.ts'
import { countedDrops } from './counted-drops.ts'
import { directoryConverges } from './directory-converges.ts'
import { nothingOutlivesStop } from './nothing-outlives-stop.ts'
import { permittedRuns } from './permitted-runs.ts'
import type { Checks } from './invariant.ts'
import type { World } from '../world.ts'

const INVARIANTS = [callsSettleOnce, permittedRuns, boundedQueues, countedDrops, directoryConverges, nothingOutlivesStop]

/** Holds a run to every invariant. */
export class Referee {
  private readonly watches: Array<Checks & { promise: string }>

  constructor (private readonly world: World) {
    this.watches = INVARIANTS.map(({ promise, watch }) => ({ promise, ...watch(world) }))
    world.observers.push((entry, life) => { if (life !== undefined) { this.judge(checks => checks.observe?.(entry, life)) } })
  }

  get isSettled (): boolean {
    return this.watches.every(checks => checks.settled?.() === undefined)
  }

  check (stage: 'settled' | 'stopped'): void {
    this.judge(checks => checks[stage]?.())
  }

  private judge (ask: (checks: Checks) => string | undefined): void {
    for (const watch of this.watches) {
      const wrong = ask(watch)
      if (wrong !== undefined) { this.world.fail(`broken invariant, "${watch.promise}", at ${Math.round(this.world.agenda.now)} ms: ${wrong}.`) }
    }
  }
}
