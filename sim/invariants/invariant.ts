import type { Life } from '../life.ts'
import type { TraceEntry } from '../trace.ts'
import type { World } from '../world.ts'

/** Each check returns what is wrong, or nothing. */
export interface Checks {
  /** At every entry of the trace. */
  observe?(entry: TraceEntry, life: Life): string | undefined
  /** Once the faults have ended. It is asked again and again, and must come right in time. */
  settled?(): string | undefined
  /** Once everything has stopped. */
  stopped?(): string | undefined
}

/** Something that holds in every run. */
export interface Invariant {
  promise: string
  watch(world: World): Checks
}
