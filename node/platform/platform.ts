import type { Network } from './network.ts'
import type { Storage } from './storage.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Random } from '../../protocols/random.ts'

/** All that an agent or a hub takes from the machine. The simulator hands in its own. */
export interface Platform {
  clock: Clock
  random: Random
  network: Network
  storage: Storage
  /** The `REACH_*` variables are read from here. */
  env: Readonly<Record<string, string | undefined>>
  /** Its timers may stop while the rest of the process runs on. */
  isSimulated?: boolean
}
