import '../protocols/polyfill.ts'
import { basename } from 'node:path'
import { checkSettings } from '../node/options.ts'
import { simOptions } from './options.ts'
import { Simulation } from './simulation.ts'
import { World } from './world.ts'
import type { Sim, SimOptions } from './interface.ts'

export type * from './interface.ts'
export type { LinkQuality } from './network/links.ts'
export type { TraceEntry, TraceEvents } from './trace.ts'
export { runScenario } from './run.ts'
export type { RunOptions, RunResult } from './run.ts'
export { scenario } from './scenario.ts'
export type { Scenario } from './scenario.ts'

/** Starts a run. Until its `stop`, this process's timers and clocks keep virtual time. */
export function createSim (options: SimOptions = {}): Sim {
  const { REACH_SIM_SEED, npm_lifecycle_event: script } = process.env
  const { seed, patience } = checkSettings(simOptions, { ...options, seed: options.seed ?? Number(REACH_SIM_SEED ?? 1) }, 'createSim')
  const command = script === undefined || script === 'npx' ? [basename(process.argv[0]), ...process.argv.slice(1)].join(' ') : `npm run ${script}`
  return new Simulation(new World({ seed, patience, repeat: `REACH_SIM_SEED=${seed} ${command}` }))
}
