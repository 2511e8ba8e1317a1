import type { Sim } from './interface.ts'

/** A story that is told on a simulated network. It fails by throwing. */
export interface Scenario {
  /** What happens, and what must hold, in one line. */
  about?: string
  /** How many agents it has unless `--agents` says otherwise. Default: 3. */
  agents?: number
  /** How many virtual milliseconds it may take, beyond its advances of 10 s or more. Default: 2 hours. */
  patience?: number
  run(sim: Sim, size: { agents: number }): Promise<void>
}

/** Gives a scenario its types. */
export function scenario (described: Scenario): Scenario {
  return described
}
